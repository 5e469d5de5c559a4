package mapping

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker"
)

// A watched column is one that no field reads, and that may still show a row to be misread.
type watched struct {
	column int // from 0
	meaning
}

// watch chooses those columns, after a Bind.
func (tb *Table) watch() {
	lacks := func(p part) bool { return tb.fields[p].name == "" && (p != partSize || !tb.fields[partTotal].given()) }
	tb.watched, tb.lacking = nil, nil
	for _, p := range [...]part{partSize, partTime} {
		if lacks(p) {
			tb.lacking = append(tb.lacking, p)
		}
	}
	for i, name := range tb.header {
		if m := tb.meaningOf(name); m.tells() || tb.lacking != nil && tb.isLeft(i) {
			tb.watched = append(tb.watched, watched{i, m})
		}
	}
}

func (tb *Table) meaningOf(name string) meaning {
	if tb.spec.candles != nil {
		return meaning{}
	}
	return usualOf(name)
}

// judge looks at what else the row of a tick has. It leaves a file's negative size to [Table.CheckSign].
func (tb *Table) judge(cells []string, t *ticker.Tick) (err error) {
	var stated side
	look := func(name, value string, m meaning) {
		if !m.tells() {
			tb.checkLeft(name, value, m)
			return
		}
		if m.part == partKind {
			err = cmp.Or(err, tb.noteKind(name, value))
		}
		stated = cmp.Or(stated, sideOf(value))
	}
	for _, w := range tb.watched {
		look(tb.header.nameOf(w.column), strings.TrimSpace(cells[w.column]), w.meaning)
	}
	if price := &tb.fields[partPrice]; price.path != "" {
		for key, value := range price.beside(cells[price.column-1]) {
			if m := tb.meaningOf(key); m.tells() || tb.lacking != nil && !tb.reads(price.sibling(key)) {
				look(price.sibling(key), value, m)
			}
		}
	}
	if !tb.inEntry {
		tb.signs.add(t.Size, stated)
	} else if t.Size.Sign() < 0 && err == nil {
		err = tb.spec.unsign(t, &tb.fields[partSize], stated)
	}
	return err
}

// maxSuspects is how many columns a doubt names.
const maxSuspects = 12

// couldBe matches what could be a size or a time, in any spelling.
var couldBe = [parts]*regexp.Regexp{partSize: regexp.MustCompile(`^\PL`), partTime: regexp.MustCompile(`(\d\D*){3}`)}

// checkLeft doubts a file that lacks a size or a time, if a value that is left could be that.
func (tb *Table) checkLeft(name, value string, m meaning) {
	if m.rank > 0 || len(tb.suspects) == maxSuspects || !strings.ContainsAny(value, "0123456789") || slices.Contains(tb.suspects, name) {
		return
	}
	if slices.ContainsFunc(tb.lacking, func(p part) bool { return couldBe[p].MatchString(value) }) {
		tb.suspects = append(tb.suspects, strings.Clone(name))
		if lacking := tb.lacking; tb.doubt == nil {
			tb.doubt = func() error { return tb.doubtLacking(lacking) }
		}
	}
}

func (tb *Table) doubtLacking(lacking []part) error {
	s, name := &tb.spec, "NAME"
	if len(tb.suspects) == 1 {
		name = tb.suspects[0]
	}
	var readings []Reading
	var words, nones []string
	for _, p := range lacking {
		word := targets[p]
		if p == partSize && s.OfCandles() {
			word = "volume"
		}
		words, nones = append(words, word), append(nones, word+"="+none)
		readings = append(readings, Reading{s.WithFields(word + "=" + name), "if that is the " + word})
		if word == targets[partSize] {
			readings = append(readings, Reading{s.WithFields(targets[partTotal] + "=" + name), "if it is the day's running total"})
		}
	}
	return Doubt(fmt.Sprintf("no column is known to hold the %s, and there are numbers in %.200q", strings.Join(words, " or the "), strings.Join(tb.suspects, ",")),
		append(readings, Reading{s.WithFields(nones...), "if there is none"})...)
}

// InDoubt reports whether the rows so far have more than one reading.
func (tb *Table) InDoubt() bool { return tb.doubt != nil }

// Doubt then returns the error that names them.
func (tb *Table) Doubt() error { return tb.doubt() }

// Spec returns what the Table goes by.
func (tb *Table) Spec() *Spec { return &tb.spec }

// PriceColumn returns the name by which a flag finds the price.
func (tb *Table) PriceColumn() string { return tb.fields[partPrice].name }

// GuessedSize returns the name of the size's column, if that alone has made it the size.
func (tb *Table) GuessedSize() string {
	if tb.spec.fields[partSize].name != "" {
		return ""
	}
	return tb.fields[partSize].name
}

// Stamp returns the text of the last row's time, or "" if that has two columns.
func (tb *Table) Stamp() string { return tb.stamp }

// TimeColumn returns the name by which a flag finds the time.
func (tb *Table) TimeColumn() string { return tb.fields[partTime].name }
