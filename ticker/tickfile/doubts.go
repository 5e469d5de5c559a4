package tickfile

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker/mapping"
)

// doubt returns the first thing that gives the ticks so far more than one reading.
func (f *File) doubt() error {
	var line int
	var err error
	switch {
	case f.table.InDoubt():
		line, err = f.doubtAt, f.table.Doubt()
	case f.survey.twinAt > 0 && !f.table.Spec().SaysCase():
		line, err = f.survey.twinAt, doubtTwins(f.survey.twins[0], f.survey.twins[1])
	case f.table.Spec().OfCandles():
	default:
		if line, err = f.doubtOfOrder(); err == nil {
			line, err = f.doubtOfValues()
		}
	}
	if err != nil {
		return f.at(line, err)
	}
	return nil
}

func doubtTwins(a, b string) error {
	two := mapping.Reading{Flag: "--symbol-case keep", When: "if they are two"}
	if !strings.EqualFold(a, b) {
		return mapping.Doubt(fmt.Sprintf("the symbols %+.64q and %+.64q look alike, so spell them alike if they are one", a, b), two)
	}
	return mapping.Doubt(fmt.Sprintf("the symbols %.64q and %.64q differ only in letter case", a, b),
		mapping.Reading{Flag: "--symbol-case upper", When: "if they are one"}, two)
}

func (f *File) doubtOfValues() (line int, err error) {
	s, spec := f.survey, f.table.Spec()
	switch size := f.table.GuessedSize(); {
	case 0 < s.zeros && s.zeros < s.ticks && !s.negativePrices && !spec.Assumes(mapping.ZeroPrices):
		return s.zeroAt, mapping.Doubt(fmt.Sprintf("a price of 0 is among others, in %d of %d rows", s.zeros, s.ticks),
			mapping.Reading{Flag: spec.WithConditions(f.table.PriceColumn() + "!=0"), When: "if those are no trades"},
			mapping.Reading{Flag: spec.Assuming(mapping.ZeroPrices), When: "if they are"})
	case s.totals.rise(size):
		return s.totals.line, mapping.Doubt(fmt.Sprintf("column %.64q keeps rising from row to row", size),
			mapping.Reading{Flag: spec.WithFields("total_volume=" + size), When: "if it is the day's running total"},
			mapping.Reading{Flag: spec.WithFields("size=" + size), When: "if it is each trade's size"})
	}
	return 0, nil
}

var (
	sortRows    = mapping.Reading{Flag: "--row-order " + byTime, When: "to sort the rows"}
	keepRows    = mapping.Reading{Flag: "--row-order " + oldestFirst, When: "to take them as they stand"}
	reverseRows = mapping.Reading{Flag: "--row-order " + newestFirst, When: "to read them from the last"}
)

func (f *File) doubtOfOrder() (line int, err error) {
	s, spec, told := f.survey, f.table.Spec(), f.options.RowOrder != ""
	// A few steps back may be those after a row dated ahead, or in a pipe those of late ticks.
	mostlyBack := s.bySymbol.back > 2*s.bySymbol.forward && (!f.streams && s.ahead == nil || s.bySymbol.back >= manyLate)
	switch {
	case !told && f.order == newestFirst && s.backAt > 0:
		return s.backAt, mapping.Doubt("the rows run newest first, but not all of them, as when several days are joined", sortRows, reverseRows, keepRows)
	case !told && (s.turnAt > 0 || mostlyBack):
		return cmp.Or(s.turnAt, s.backAt), mapping.Doubt("the times turn backwards here", sortRows, reverseRows, keepRows)
	case spec.Assumes(mapping.LateTicks):
	case s.ahead != nil:
		return s.ahead.line, f.doubtAhead(s.ahead)
	case !told && s.behind != nil:
		return s.behind.lateAt, mapping.Doubt(fmt.Sprintf("from here, %d or more ticks in a row are late, as this one is after line %d", manyLate, s.behind.line),
			sortRows, keepRows)
	}
	return 0, nil
}

func (f *File) doubtAhead(h *history) error {
	spec := f.table.Spec()
	var readings []mapping.Reading
	if !spec.Assumes(mapping.WrongTimes) {
		readings = append(readings, mapping.Reading{Flag: spec.Assuming(mapping.WrongTimes), When: "to leave out each such row of a file"})
	}
	if len(h.stamp) > 0 {
		readings = append(readings, mapping.Reading{Flag: spec.WithConditions(f.table.TimeColumn() + "!=" + string(h.stamp)), When: "to leave out all rows of that time"})
	}
	when := time.Unix(0, h.latest).UTC().Format(time.RFC3339)
	return mapping.Doubt(fmt.Sprintf("this row's time, %s, makes %d or more ticks of its symbol after it late", when, manyLate),
		append(readings, sortRows, mapping.Reading{Flag: spec.Assuming(mapping.LateTicks), When: "if those are late"})...)
}
