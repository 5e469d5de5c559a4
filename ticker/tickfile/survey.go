package tickfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// maxSurveyed bounds the symbols of a file that a survey knows.
const maxSurveyed = 100_000

// A survey notes what in a file's ticks suggests that it is read wrongly.
type survey struct {
	// times has each symbol's latest, and symbol and time are the last tick's.
	times  map[string]*int64
	symbol string
	time   *int64
	// forward and back count the changes of a symbol's time. The order was told by the user.
	forward, back int64
	told          bool
	ticks, zeros  int64
}

func (s *survey) add(t *ticker.Tick) {
	if s.ticks++; t.Price.Sign() == 0 {
		s.zeros++
	}
	if t.Symbol != s.symbol {
		s.symbol, s.time = t.Symbol, s.times[t.Symbol]
	}
	switch {
	case s.time == nil:
		if s.time = new(t.Time); s.times == nil {
			s.times = map[string]*int64{}
		}
		if len(s.times) < maxSurveyed {
			s.times[strings.Clone(t.Symbol)] = s.time
		}
	case t.Time > *s.time:
		s.forward++
	case t.Time < *s.time:
		s.back++
	}
	*s.time = t.Time
}

func (s *survey) runsBack() bool { return s.back > 0 && s.back >= 9*s.forward }

// A Layout says how a file is read.
type Layout struct {
	File string
	mapping.Columns
	// Reversed is set if its rows run newest first, and are read from the last.
	Reversed bool
}

// Layouts returns one for each file, as far as the rows so far have shown it.
func (r *Reader) Layouts() []Layout {
	layouts := make([]Layout, len(r.files))
	for i, f := range r.files {
		layouts[i] = Layout{f.input.name, f.table.Columns(), f.reversed != nil}
	}
	return layouts
}

// Warnings say what may be wrong with the ticks so far, each with the flag that settles it.
// One that several files share is given once.
func (r *Reader) Warnings() (warnings []string) {
	given, symbols := map[string]bool{}, map[string]*int64{}
	for _, f := range r.files {
		maps.Copy(symbols, f.survey.times)
		for _, text := range f.warnings() {
			if !given[text] {
				given[text], warnings = true, append(warnings, f.input.name+": "+text)
			}
		}
	}
	folded := map[string]string{}
	for _, symbol := range slices.Sorted(maps.Keys(symbols)) {
		if other, found := folded[strings.ToUpper(symbol)]; found {
			return append(warnings, fmt.Sprintf("%.64q and %.64q count as two symbols; --symbol-case upper or lower makes them one", other, symbol))
		}
		folded[strings.ToUpper(symbol)] = symbol
	}
	return warnings
}

func (f *file) warnings() []string {
	s, warnings := &f.survey, f.format.warnings()
	if taken := f.table.Columns().Taken; 0 < s.zeros && s.zeros < s.ticks {
		price := taken[slices.IndexFunc(taken, func(pair string) bool { return strings.HasPrefix(pair, "price=") })]
		warnings = append(warnings, fmt.Sprintf("%d of %d prices are 0, and count as trades; --where %.100q leaves them out", s.zeros, s.ticks, strings.TrimPrefix(price, "price=")+"!=0"))
	}
	switch {
	case s.told:
	case f.reversed == nil && s.runsBack():
		warnings = append(warnings, "its times run backwards, but its start did not show that; use --row-order newest-first, or oldest-first")
	case f.reversed != nil && s.back > 0:
		warnings = append(warnings, fmt.Sprintf("it was read from its last row, and yet a symbol's time goes back in %d places; "+
			"give joined exports as separate files, or use --row-order", s.back))
	}
	return warnings
}
