package tickfile

import (
	"fmt"
	"io"
	"strings"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// A spacing is what the times of each symbol's bars say about their length.
type spacing struct {
	// least is the shortest gap, first before some line. So many of all the gaps are that short.
	least       ticker.Interval
	line        int
	short, gaps int
	// dated is set if no time has a time of day, and midnights if none has another than that.
	dated, midnights bool
}

func (f *File) spacing() (spacing, error) {
	s, last := spacing{dated: true, midnights: true}, map[string]*int64{}
	for c, r := f.ticks.cursor(), new(row); ; {
		if err := c.next(r); err == io.EOF { //nolint:errorlint // one that is wrapped is a temporary file's
			return s, nil
		} else if err != nil {
			return s, err
		}
		second := calendar.FloorDiv(r.Time, 1e9)
		s.dated = s.dated && r.bar.Written.DateOnly
		s.midnights = s.midnights && (second+int64(r.bar.Written.Offset))%int64(ticker.Day) == 0
		if before := last[r.Symbol]; before == nil {
			last[strings.Clone(r.Symbol)] = &second
		} else if *before != second {
			s.add(max(second-*before, *before-second), r.line)
			*before = second
		}
	}
}

// add takes a gap of most of a day for whole days, since clocks change and sessions end early.
func (s *spacing) add(seconds int64, line int) {
	gap := ticker.Interval(min(seconds, int64(365*ticker.Day)))
	if gap > 19*ticker.Hour {
		gap = (gap + ticker.Day/2) / ticker.Day * ticker.Day
	}
	if 28*ticker.Day <= gap && gap <= 31*ticker.Day {
		gap = ticker.Month
	}
	if s.gaps == 0 || gap < s.least {
		s.least, s.line, s.short = gap, line, 0
	}
	s.gaps++
	if gap == s.least {
		s.short++
	}
}

// regular reports whether so many gaps, and half of all, are the shortest. Holidays make weeks unlike.
func (s *spacing) regular(gaps int) bool {
	return s.short >= gaps && 2*s.short >= s.gaps || s.gaps >= gaps && s.least >= 5*ticker.Day
}

// barLength returns what the file shows, or else what it was told.
func (f *File) barLength(o BarOptions) (ticker.Interval, error) {
	s, err := f.spacing()
	if err != nil {
		return 0, err
	}
	var shown ticker.Interval
	switch {
	case s.regular(3), s.regular(2) && s.least <= ticker.Day, s.gaps > 0 && s.least <= o.Shortest:
		shown = s.least
	case s.dated && o.Length <= ticker.Day && (s.least < 5*ticker.Day || o.Length != 0), s.midnights && s.least == ticker.Day:
		shown = ticker.Day
	}
	spec, told := f.table.Spec(), o.Length
	switch {
	case told == 0 && shown == 0:
		return 0, fmt.Errorf("%s: its times do not show how long its bars are; give that, as in --interval 1d", f.input.name)
	case told == 0:
		return shown, nil
	case s.gaps > 0 && s.least < told && shown == 0 && s.short < s.gaps:
		return 0, f.at(s.line, fmt.Errorf("this bar is only %v from the one before, so they are not all of %v", s.least, told))
	case s.gaps > 0 && s.least < told:
		return s.least, nil
	case shown > told && (s.regular(3) || s.dated) && !spec.Assumes(mapping.SparseBars):
		return 0, f.at(max(s.line, 1), mapping.Doubt(fmt.Sprintf("the bars seem to be of %v, and not of %v", shown, told),
			mapping.Reading{Flag: "--interval " + shown.String(), When: "if they are"},
			mapping.Reading{Flag: spec.Assuming(mapping.SparseBars), When: "if those between are missing"}))
	}
	return told, nil
}
