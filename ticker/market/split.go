package market

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// maxSplits bounds a symbol's.
const maxSplits = 1000

// splits are what a state knows of its symbol's, which are rows. Its times are Unix nanoseconds, or 0 for none.
type splits struct {
	// next is when the first that waits will hold, and alarm when the clock is to make one.
	next, alarm int64
	// A tick from before oldBefore has a price from before some split that is made.
	oldBefore int64
}

// concern reports whether a split waits, or t is from before one that is made.
func (s *splits) concern(t *ticker.Tick) bool {
	return s.next != 0 || s.oldBefore != 0 && t.Time < s.oldBefore
}

// due returns the alarm in milliseconds.
func (s *splits) due() int64 {
	if s.alarm == 0 {
		return math.MaxInt64
	}
	return s.alarm / 1e6
}

// from returns the Unix nanosecond from which the prices are new.
func (x *Split) from(c calendar.Calendar) int64 {
	switch {
	case x.since != 0:
		return x.since
	case !x.After.IsZero():
		return x.After.UnixNano() + 1
	}
	return c.EveOf(x.At) * 1e9
}

// oldBefore is from, but that the ticks of its own minute go by their order if it was made at once.
func (x *Split) oldBefore(c calendar.Calendar) int64 {
	if x.atOnce {
		return int64(calendar.MinuteOf(x.from(c))) * 60e9
	}
	return x.from(c)
}

// due returns the time of the first tick that makes it. That is the last old one if it is known, since no other may come.
func (x *Split) due(c calendar.Calendar) int64 {
	if !x.After.IsZero() {
		return x.After.UnixNano()
	}
	return x.from(c)
}

// PutSplit takes a split that was stored at some time, and returns what the closing of the candles before it fires.
// One that is made at once holds from the symbol's next tick. Any other waits until the symbol trades on its day, or until
// that begins on the clock if it is not over yet. It replaces one of the same day that waits.
func (m *Market) PutSplit(s *State, split ticker.Split, atOnce bool, stored time.Time, to Store) ([]ticker.Alert, error) {
	p := m.step(split.Symbol, s, to)
	all, err := splitsOf(split.Symbol, to)
	if err := cmp.Or(err, split.Validate()); err != nil {
		return nil, err
	}
	if isNew, err := CheckSplit(split, all); !isNew {
		return nil, err
	}
	x := Split{Split: split, atOnce: atOnce, byClock: split.After.IsZero() && stored.Unix() < s.days.calendar.StartOf(split.At+1)}
	if atOnce {
		x.After = time.Unix(0, s.Candles.LastTrade(max(p.reached(), 1), p.config(), to.Rows)).UTC()
	}
	if atOnce || x.Made && s.Quote.Ticks > 0 {
		p.make(&x, stored)
	} else {
		x.Made = false
		x.put(to)
	}
	p.makeSplits(p.reached(), stored)
	return p.alerts, p.err
}

// CheckSplit reports whether a split is news beside those of its symbol, or refuses it.
func CheckSplit(split ticker.Split, all []Split) (isNew bool, err error) {
	i := slices.IndexFunc(all, func(x Split) bool { return x.At == split.At })
	switch {
	case i < 0 && len(all) >= maxSplits:
		return false, fmt.Errorf("%w: %s has %d, which is the limit", ticker.ErrSplitConflict, split.Symbol, len(all))
	case i < 0 || !all[i].Made:
		return true, nil
	case !decimal.FactorOf(all[i].Ratio).Equal(decimal.FactorOf(split.Ratio)):
		return false, fmt.Errorf("%w: %s has been split %v for %v already; remove that split first", ticker.ErrSplitConflict, split.Symbol, all[i].Ratio, split.At)
	}
	return false, nil
}

// MakeSplit makes one now, whatever the symbol has reached. It repeats what a group has done.
func (m *Market) MakeSplit(s *State, split Split, now time.Time, to Store) error {
	p := m.step(split.Symbol, s, to)
	p.make(&split, now)
	return cmp.Or(p.err, s.noteSplits(split.Symbol, to))
}

// RemoveSplit forgets the split of a day, if there is one, and takes it back if it is made.
func (m *Market) RemoveSplit(symbol string, s *State, at ticker.Date, to Store) error {
	value, found := to.Row(splitName(at))
	if !found {
		return nil
	}
	x, err := DecodeSplit(symbol, value)
	if err != nil {
		return err
	}
	p := m.step(symbol, s, to)
	x.delete(to)
	if x.Made {
		p.adjustAll(&x, decimal.FactorOf(x.Ratio).Undo())
		x.Made = false
		to.TellSplit(x.Value())
	}
	return cmp.Or(p.err, s.noteSplits(symbol, to))
}

// noteSplits brings s up to date with its rows.
func (s *State) noteSplits(symbol string, to Store) error {
	all, err := splitsOf(symbol, to)
	s.splits = splits{}
	for _, x := range all {
		if x.Made {
			s.splits.oldBefore = max(s.splits.oldBefore, x.oldBefore(s.days.calendar))
			continue
		}
		due := x.due(s.days.calendar)
		s.splits.next = min(cmp.Or(s.splits.next, due), due)
		if x.byClock {
			s.splits.alarm = min(cmp.Or(s.splits.alarm, due), due)
		}
	}
	return err
}
