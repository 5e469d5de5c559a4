package mapping

import (
	"slices"
)

// Columns say what a Table has made of a header.
type Columns struct {
	// Taken are pairs as --fields has them, such as price=px.
	Taken []string
	// Left are the names or numbers of the columns that neither a field nor a condition reads.
	Left []string
}

// Columns describes the last Bind.
func (tb *Table) Columns() Columns {
	c := Columns{Taken: Spec{fields: tb.fields}.pairs()}
	if tb.spec.candles != nil {
		c.Taken = slices.DeleteFunc(c.Taken, func(pair string) bool { return pair == "prev_close="+none })
		for i, f := range tb.more {
			if f.column != 0 {
				c.Taken = append(c.Taken, rangeTargets[i]+"="+f.name)
			}
		}
	}
	for i := range tb.header {
		if tb.isLeft(i) {
			c.Left = append(c.Left, tb.header.nameOf(i))
		}
	}
	return c
}

// isLeft reports whether a column, from 0, can be named and is not read.
func (tb *Table) isLeft(i int) bool {
	name := tb.header.nameOf(i)
	return name != "" && (tb.spec.each == "" || name != tb.spec.Each()[0]) && !tb.anyField(func(f field) bool { return f.column == i+1 })
}

func (tb *Table) reads(name string) bool {
	return tb.anyField(func(f field) bool { return f.name == name })
}

func (tb *Table) anyField(match func(field) bool) bool {
	return slices.ContainsFunc(tb.fields[:], match) || slices.ContainsFunc(tb.more[:], match) ||
		slices.ContainsFunc(tb.where, func(c condition) bool { return match(c.field) })
}
