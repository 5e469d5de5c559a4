package tickfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// maxSurveyed bounds the symbols of a file that a survey knows.
const maxSurveyed = 100_000

// A survey notes what in a file's ticks suggests that it is read wrongly.
type survey struct {
	// times has each symbol's latest, and symbol and time are the last tick's.
	times  map[string]*symbolTimes
	symbol string
	time   *symbolTimes
	// forward and back count the changes of a symbol's time. The order was told by the user.
	forward, back int64
	told          bool
	ticks, zeros  int64
	// worst is the symbol that one row has made the most ticks late of.
	worst symbolTimes
}

// manyLate is how many ticks one row must make late for a warning.
const manyLate = 5

type symbolTimes struct {
	last int64
	// The latest so far is from a line, and so many ticks in a row since have been late.
	latest     int64
	line, late int
}

func (s *survey) add(t *ticker.Tick, line int) {
	s.ticks++
	if t.Price.Sign() == 0 {
		s.zeros++
	}
	if t.Symbol != s.symbol {
		s.symbol, s.time = t.Symbol, s.times[t.Symbol]
	}
	switch {
	case s.time == nil:
		s.time = &symbolTimes{latest: t.Time, line: line}
		if s.times == nil {
			s.times = map[string]*symbolTimes{}
		}
		if len(s.times) < maxSurveyed {
			s.times[strings.Clone(t.Symbol)] = s.time
		}
	case t.Time > s.time.last:
		s.forward++
	case t.Time < s.time.last:
		s.back++
	}
	switch own := s.time; {
	case t.Time >= own.latest:
		*own = symbolTimes{t.Time, t.Time, line, 0}
	case t.Time/60e9 == own.latest/60e9:
		own.last = t.Time
	default:
		own.last, own.late = t.Time, own.late+1
		if own.late > s.worst.late {
			s.worst = *own
		}
	}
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
	given, symbols := map[string]bool{}, map[string]*symbolTimes{}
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
	taken := f.table.Columns().Taken
	if 0 < s.zeros && s.zeros < s.ticks {
		price := taken[slices.IndexFunc(taken, func(pair string) bool { return strings.HasPrefix(pair, "price=") })]
		warnings = append(warnings, fmt.Sprintf("%d of %d prices are 0, and count as trades; --where %.100q leaves them out", s.zeros, s.ticks, strings.TrimPrefix(price, "price=")+"!=0"))
	}
	if s.worst.late >= manyLate && f.reversed == nil && !s.runsBack() {
		warnings = append(warnings, fmt.Sprintf("the time in line %d, %s, makes %d ticks of its symbol after it late; mend that row, or leave it out with --where",
			s.worst.line, time.Unix(0, s.worst.latest).UTC().Format(time.RFC3339), s.worst.late))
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
