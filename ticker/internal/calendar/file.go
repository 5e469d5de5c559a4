package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// A File gives each symbol the hours of a market. Its text is YAML.
type File struct {
	// The last market takes every symbol that no other does.
	markets []market
	// named has the first market that lists a symbol without a wildcard.
	named map[string]int
}

type market struct {
	name    string
	symbols []string
	// wildcards are those of the symbols that are patterns, as path.Match takes them.
	wildcards []string
	// calendar is that of a symbol which has had no other.
	calendar Calendar
}

// Daily returns the File of one market that has the same session on all seven days.
func Daily(zone *time.Location, s Session) *File {
	e := &exchange{zone: zone}
	for i := range e.week {
		e.week[i] = s.day()
	}
	e.settle()
	return &File{markets: []market{{calendar: Calendar{firstEra(e)}}}}
}

// With returns f with another zone or session, unless that is nil. It takes both to replace a file that has more than those say.
func (f *File) With(zone *time.Location, s *Session) (*File, error) {
	e := *f.markets[0].calendar.era.exchange
	switch {
	case zone == nil && s == nil:
		return f, nil
	case zone != nil && s != nil, s != nil && f.isDaily():
		return Daily(cmp.Or(zone, e.zone), *s), nil
	case s != nil || len(f.markets) > 1:
		return nil, fmt.Errorf("the calendar has %s: give a file, or both --tz and --session to replace all of it", f.Brief())
	}
	e.zone = zone
	return &File{markets: []market{{name: f.markets[0].name, calendar: Calendar{firstEra(&e)}}}}, nil
}

// isDaily reports whether [Daily] could have made f.
func (f *File) isDaily() bool {
	e := f.markets[0].calendar.era.exchange
	return len(f.markets) == 1 && len(e.dates) == 0 && !slices.ContainsFunc(e.week[:], func(d day) bool { return !slices.Equal(d, e.week[0]) })
}

// LoadZone returns the zone with an IANA name. It refuses "Local", which means something else on each machine.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || name == "Local" {
		return nil, errors.New("name a zone, such as Asia/Jakarta or UTC")
	}
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%s is not a zone such as Asia/Jakarta or UTC", codec.Excerpt(name))
	}
	return zone, nil
}

// Zone returns that of the first market.
func (f *File) Zone() *time.Location { return f.markets[0].calendar.Zone() }

// ZoneOf returns that of a symbol's market.
func (f *File) ZoneOf(symbol string) *time.Location { return f.Of(symbol).Zone() }

// Of returns the calendar of a symbol that has had no other file.
func (f *File) Of(symbol string) Calendar { return f.of(symbol).calendar }

// Tiles reports whether all sessions of all markets begin and end with candles of an interval.
func (f *File) Tiles(i Interval) bool {
	return !slices.ContainsFunc(f.markets, func(m market) bool { return !m.calendar.Tiles(i) })
}

// HasOneZone reports whether all markets are in the same.
func (f *File) HasOneZone() bool {
	return !slices.ContainsFunc(f.markets, func(m market) bool { return m.calendar.Zone().String() != f.Zone().String() })
}

// Only returns a File with nothing but a symbol's market.
func (f *File) Only(symbol string) *File {
	m := f.of(symbol)
	return &File{markets: []market{{name: m.name, calendar: m.calendar}}}
}

// of returns the first market that has a symbol.
func (f *File) of(symbol string) *market {
	last, named := f.named[symbol]
	if !named {
		last = len(f.markets) - 1
	}
	for i := range last {
		for _, pattern := range f.markets[i].wildcards {
			if matches, _ := path.Match(pattern, noSlash(symbol)); matches { // it was checked
				return &f.markets[i]
			}
		}
	}
	return &f.markets[last]
}

// noSlash lets a wildcard match the slash of BTC/USD, which is no separator here.
func noSlash(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

// Equal reports whether two files give every symbol the same hours, and in the same way.
func (f *File) Equal(other *File) bool {
	return slices.EqualFunc(f.markets, other.markets, func(a, b market) bool {
		return slices.Equal(a.symbols, b.symbols) && a.calendar.era.equal(b.calendar.era.exchange)
	})
}

// Brief tells f in a few words.
func (f *File) Brief() string {
	e := f.markets[0].calendar.era.exchange
	switch {
	case len(f.markets) > 1:
		return fmt.Sprintf("%d markets", len(f.markets))
	case !f.isDaily():
		return "one market with its own days in " + e.zone.String()
	}
	return fmt.Sprintf("%v in %v", e.week[0], e.zone)
}
