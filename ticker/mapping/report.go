package mapping

import (
	"fmt"
	"slices"
	"strings"
)

// kindNames are those of columns that tell trades from orders and quotes, as fold spells them.
var kindNames = []string{"type", "action", "event", "eventtype", "msgtype", "messagetype", "recordtype", "updatetype", "kind"}

// maxKinds is how many of such a column's values are kept.
const maxKinds = 4

// kinds are the values that the ticks had in such a column.
type kinds struct {
	name   string
	column int
	values []string
}

func (tb *Table) watchKinds() {
	for i, name := range tb.header {
		filtered := slices.ContainsFunc(tb.where, func(c condition) bool { return c.column == i+1 })
		watched := slices.ContainsFunc(tb.kinds, func(k kinds) bool { return k.name == name && k.column == i+1 })
		if !filtered && !watched && slices.Contains(kindNames, fold(name)) {
			tb.kinds = append(tb.kinds, kinds{name: name, column: i + 1})
		}
	}
}

func (k *kinds) add(h header, cells []string) {
	if len(k.values) < maxKinds && k.column <= len(h) && h[k.column-1] == k.name {
		if value := strings.TrimSpace(cells[k.column-1]); value != "" && !slices.Contains(k.values, value) {
			k.values = append(k.values, strings.Clone(value))
		}
	}
}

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
	for i, name := range tb.header {
		reads := func(f field) bool { return f.column == i+1 }
		if slices.ContainsFunc(tb.fields[:], reads) || slices.ContainsFunc(tb.more[:], reads) || slices.ContainsFunc(tb.where, func(c condition) bool { return reads(c.field) }) {
			continue
		}
		if name == "" && slices.Max(tb.header) == "" {
			name = fmt.Sprint(i + 1)
		}
		if name != "" && (tb.spec.each == "" || name != tb.spec.Each()[0]) {
			c.Left = append(c.Left, name)
		}
	}
	return c
}

// Warnings say what may be wrong with the way the rows so far were read, and name the flag that settles it.
func (tb *Table) Warnings() (warnings []string) {
	left := tb.Columns().Left
	unsure := func(p part, lacks bool, result, other string) {
		if lacks && tb.fields[p].name == "" && len(left) > 0 {
			warnings = append(warnings, fmt.Sprintf("no column is known to hold the %s, so %s; if it is among %.200q, use --fields %[1]s=NAME%[4]s, and if not, %[1]s=none",
				targets[p], result, strings.Join(left, ","), other))
		}
	}
	unsure(partSize, !tb.fields[partTotal].given(), "the volume is 0", " (or total_volume=NAME for a running total)")
	unsure(partTime, true, "each tick gets that of its publishing", "")
	for _, k := range tb.kinds {
		if len(k.values) > 1 {
			warnings = append(warnings, fmt.Sprintf("column %.64q has values such as %.32q, and all count as trades; a filter such as --where %.100q keeps one kind",
				k.name, k.values, k.name+"="+k.values[0]))
		}
	}
	return warnings
}
