package tickfile

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
	"github.com/ticklane/ticklane/ticker/mapping"
)

const (
	// maxSurveyed bounds the symbols of a file that a survey knows.
	maxSurveyed = 1_000_000
	// A file is in doubt when a symbol has so many late ticks in a row, or so many steps back in time.
	manyLate, manySteps = 5, 10
	minute, day         = int64(time.Minute), int64(24 * time.Hour)
)

// A survey notes what in a file's ticks suggests that it is read wrongly. Each thing has the line that first showed it.
type survey struct {
	// A tick after horizon becomes a dead letter, and so makes none late.
	horizon int64
	symbols map[string]*history
	// symbol and own are the last tick's.
	symbol string
	own    *history
	// spellings has the symbols of all files under their upper case, without a last dot and with their accents composed.
	spellings map[string]string
	// recent has the hashes of some event IDs, since a repeat is dropped.
	recent *[1 << 16]uint64

	ticks, messages int64
	// These count the changes of time from one message to another: a symbol's, and those of the rows.
	bySymbol, byRow steps
	lastTime        int64
	backAt, turnAt  int
	// ahead and behind are symbols with many late ticks: from one row's time, and for any other reason.
	ahead, behind *history
	// wrong has the numbers of such rows, from 1, if they are to be left out.
	wrong map[int64]bool
	// daysLate counts the ticks in a row, of any symbols, that are of an earlier day than their symbol has reached.
	daysLate int

	zeros, negativeSizes int64
	zeroAt               int
	negativePrices       bool
	twins                [2]string
	twinAt               int
	totals               totals
}

type steps struct{ forward, back int64 }

func (s *steps) add(from, to int64) {
	if to > from {
		s.forward++
	} else if to < from {
		s.back++
	}
}

func (s steps) runBack() bool { return s.back > 0 && s.back >= 9*s.forward }

// A history is what a survey knows of one symbol.
type history struct {
	last, message int64
	stepsBack     int
	turnedAt      int
	// latest is the latest time so far. The row that came to its minute has a number, a line and a stamp, and the latest was then before.
	latest, before, number int64
	line                   int
	stamp                  []byte
	// late counts the late ticks in a row. While alone is set, they would not be late but for that row.
	late, lateAt int
	alone        bool
	// size is the last one, which has risen by rise.
	size, rise ticker.Decimal
}

func newSurvey(o *Options, spellings map[string]string) *survey {
	s := &survey{horizon: time.Now().UnixNano() + day, symbols: map[string]*history{}, spellings: spellings}
	if o.Mapping.Assumes(mapping.WrongTimes) {
		s.wrong = map[int64]bool{}
	}
	return s
}

func (s *survey) add(r *row) {
	s.ticks++
	if !r.follows {
		s.messages++
	}
	if sign := r.Price.Sign(); sign == 0 {
		s.zeros, s.zeroAt = s.zeros+1, cmp.Or(s.zeroAt, r.line)
	} else if sign < 0 {
		s.negativePrices = true
	}
	if r.Size.Sign() < 0 {
		s.negativeSizes++
	}
	if r.Symbol != s.symbol {
		s.symbol, s.own = r.Symbol, s.symbols[r.Symbol]
	}
	switch {
	case r.Time > s.horizon, r.EventID != "" && s.repeats(r):
		return
	case s.own == nil:
		s.meet(r)
	default:
		s.totals.add(s.own, r)
		s.noteStep(s.own, r)
		s.noteLateness(s.own, r)
	}
	if !r.follows && s.ticks > 1 {
		s.byRow.add(s.lastTime, r.Time)
	}
	s.lastTime, s.own.last, s.own.message, s.own.size = r.Time, r.Time, s.messages, r.Size
}

func (s *survey) meet(r *row) {
	s.own = &history{latest: r.Time, before: math.MinInt64, number: s.ticks, line: r.line, stamp: []byte(r.stamp), alone: true}
	symbol := strings.Clone(r.Symbol)
	if len(s.symbols) < maxSurveyed {
		s.symbols[symbol] = s.own
	}
	upper := norm.NFC.String(strings.ToUpper(strings.TrimSuffix(symbol, ".")))
	if other, found := s.spellings[upper]; !found && len(s.spellings) < maxSurveyed {
		s.spellings[upper] = symbol
	} else if found && other != symbol && s.twinAt == 0 {
		s.twins, s.twinAt = [2]string{other, symbol}, r.line
	}
}

func (s *survey) repeats(r *row) bool {
	if s.recent == nil {
		s.recent = new([1 << 16]uint64)
	}
	hash := xxhash.Sum64String(r.EventID) + 31*xxhash.Sum64String(r.Symbol)
	seen := s.recent[uint16(hash)] == hash
	s.recent[uint16(hash)] = hash
	return seen
}

func (s *survey) noteStep(own *history, r *row) {
	if own.message != s.messages {
		s.bySymbol.add(own.last, r.Time)
	}
	switch {
	case r.Time > own.last:
		own.stepsBack = 0
	case r.Time < own.last && own.message != s.messages:
		if own.stepsBack == 0 {
			own.turnedAt = r.line
		}
		own.stepsBack, s.backAt = own.stepsBack+1, cmp.Or(s.backAt, r.line)
		if own.stepsBack == manySteps {
			s.turnAt = cmp.Or(s.turnAt, own.turnedAt)
		}
	}
}

func (s *survey) noteLateness(own *history, r *row) {
	switch at, latest := r.Time/minute, own.latest/minute; {
	case at > latest:
		own.latest, own.before, own.line, own.stamp = r.Time, own.latest, r.line, append(own.stamp[:0], r.stamp...)
		own.number, own.late, own.alone, s.daysLate = s.ticks, 0, true, 0
	case at == latest:
		own.late, own.alone, s.daysLate = 0, false, 0
	default:
		if own.late == 0 {
			own.lateAt = r.line
		}
		own.alone = own.alone && at >= own.before/minute && (own.late == 0 || r.Time >= own.last)
		own.late++
		s.daysLate++
		if r.Time/day == own.latest/day || own.alone {
			s.daysLate = 0
		}
		if own.late == manyLate || s.daysLate == manyLate {
			s.noteManyLate(own, r)
		}
	}
}

func (s *survey) noteManyLate(own *history, r *row) {
	found := new(*own)
	found.stamp = slices.Clone(own.stamp)
	switch {
	case !own.alone:
		s.behind = cmp.Or(s.behind, found)
	case s.wrong != nil:
		s.wrong[own.number], own.latest, own.late, own.alone = true, r.Time, 0, false
	default:
		s.ahead = cmp.Or(s.ahead, found)
	}
}

// runsNewestFirst wants more than a single step back, which may be a late tick.
func (s *survey) runsNewestFirst() bool {
	return s.bySymbol.runBack() && (s.bySymbol.back > 1 || s.byRow.back > 1 && s.byRow.forward == 0)
}

// totals count the changes of each symbol's size, as signs that it is a running total.
type totals struct {
	// rises leave out a doubling, and uneven also one that is like the last. Falls leave out those of a new day.
	rises, uneven, falls int64
	line                 int
}

func (t *totals) add(own *history, r *row) {
	switch step := r.Size.Cmp(own.size); {
	case step < 0 && r.Time/day == own.last/day:
		t.falls++
	case step > 0 && t.rises+100 >= t.falls: // past that it is plainly none, and this costs too much
		rise := decimal.Rise(r.Size, own.size)
		if decimal.Less(rise, own.size) {
			t.rises, t.line = t.rises+1, cmp.Or(t.line, r.line)
			if rise != own.rise {
				t.uneven++
			}
		}
		own.rise = rise
	}
}

// rise reports whether the sizes in a column of some name look like a running total. One that is no "volume" must show more.
func (t *totals) rise(name string) bool {
	if t.rises < 6 || t.rises < 9*t.falls || name == "" {
		return false
	}
	return strings.Contains(strings.ToLower(name), "vol") || t.uneven >= max(8, t.rises/2)
}
