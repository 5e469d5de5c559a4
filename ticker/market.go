package ticker

import (
	"errors"
	"fmt"
	"time"
)

// A LateRule says what a tick does to its quote if that has seen a later minute.
type LateRule uint8

const (
	// ReviseLate counts it in the day's range and volume, if it is of that day. It is not the last tick, and fires no rule.
	ReviseLate LateRule = iota
	// ApplyLate makes it the last tick, like any other.
	ApplyLate
)

// clockSkew is how far a tick's time may be past its storing, and still be believed.
const clockSkew = 2 * time.Second

// MinCloseAfter keeps the candles of a replay from closing after each tick.
const MinCloseAfter = 100 * time.Millisecond

// ErrTooFarAhead is wrapped by the error for a tick that is past [Market.MaxAhead].
var ErrTooFarAhead = errors.New("its time is too far ahead")

// A Market is the rules of time by which ticks become quotes and candles. A symbol keeps the
// Zone, the Session and the intervals with which it has begun, so those must not change.
type Market struct {
	Zone    *time.Location // not nil
	Session Session
	Late    LateRule
	// MaxAhead, unless it is 0, is how far a tick's time may be past its storing.
	MaxAhead time.Duration
	// CloseAfter is how long a candle stays open past its end, and past the storing of its symbol's last tick.
	// Less than [MinCloseAfter] counts as that.
	CloseAfter time.Duration
	Keeps      Keeps // not empty
}

// An Arrival says where and when a tick was stored.
type Arrival struct {
	// Entry is its ID in a plain stream, if it came from one: see [State.AddRule].
	Seq, Entry Seq
	Stored     time.Time
}

// Effects are a symbol's rows, and where its closed candles go. All must be stored together with its State.
type Effects interface {
	Rows
	// CloseCandle is given what [Candle.DecodeValue] reads, and does not keep it.
	CloseCandle(value []byte)
}

func (m *Market) closeAfter() time.Duration {
	return max(m.CloseAfter, MinCloseAfter).Truncate(time.Millisecond)
}

func (m *Market) calendar() calendar { return calendar{m.Zone, m.Session} }

// Apply adds t to a symbol's quote and candles, and returns the alerts that it fires.
// It uses t.Time even if t.HasTime is false, and counts a negative size as none.
//
// Candles go by the ticks' own times, whatever their order. For the quote, a tick from the future has the time
// of the one before, so that it neither ends the day nor makes others late. If all are, each has that of its storing.
//
// A State that it has touched needs format 2. After an error, s and the effects must be discarded.
func (m *Market) Apply(s *State, t *Tick, at Arrival, to Effects) ([]Alert, error) {
	stored := at.Stored.UnixNano()
	ahead := t.Time > stored+int64(clockSkew)
	if lead := time.Duration(t.Time - stored); ahead && m.MaxAhead > 0 && lead > m.MaxAhead {
		return nil, fmt.Errorf("%w: %s is %v past its storing, and the limit is %v",
			ErrTooFarAhead, time.Unix(0, t.Time).UTC().Format(time.RFC3339Nano), lead.Round(time.Second), m.MaxAhead)
	}
	b, open := &s.book, &s.history.open
	if !ahead && !t.SizeIsTotal && open.ticks > 0 && b.holds(t) { // as most do
		b.stored, b.ahead = max(b.stored, stored/1e6), 0
		open.addByTime(t)
		return s.quote(t, &at, m.calendar(), m.Late, to)
	}
	w := m.writer(s, to)
	quoted := t
	if ahead || t.SizeIsTotal {
		own, trade := *t, *t
		if st := &s.stats; ahead && (st.ticks == 0 || s.book.ahead+1 >= steadilyAhead) {
			own.Time = stored
		} else if ahead {
			own.Time = max(st.time, int64(st.minute)*60e9)
		}
		if t.SizeIsTotal {
			own.Size = s.stats.traded(&own, w.calendar)
		}
		trade.Size, quoted, t = own.Size, &own, &trade
	}
	w.add(t, stored/1e6, ahead)
	if w.err != nil {
		return nil, w.err
	}
	return s.quote(quoted, &at, w.calendar, m.Late, to)
}

// RunsAhead reports whether the symbol's last few ticks were all from the future.
func (s *State) RunsAhead() bool { return s.book.ahead == steadilyAhead }

// HasMarket reports whether a [Market] has touched s.
func (s *State) HasMarket() bool { return s.book.base != 0 }

// Alarm reports when [Market.Close] is to be called, if that is sooner than it has said before.
func (m *Market) Alarm(s *State) (at time.Time, sooner bool) {
	b := &s.book
	if b.alarm < b.stored-time.Minute.Milliseconds() { // it was never called, as for a State that was put back
		b.alarm = endOfTime
	}
	due := min(b.straysDue, b.due(s.history.open.ticks > 0)) + m.closeAfter().Milliseconds()
	if due >= b.alarm || due >= endOfTime {
		return time.Time{}, false
	}
	b.alarm = due
	return time.UnixMilli(due), true
}

// Close closes the candles that are due at a time, up to which all of the symbol's ticks must have been applied.
func (m *Market) Close(s *State, now time.Time, to Effects) error {
	if !s.HasMarket() {
		return nil
	}
	w := m.writer(s, to)
	w.alarm = endOfTime
	w.closeByClock(now.Add(-m.closeAfter()).UnixMilli())
	return w.err
}

// Reset forgets a symbol's quote, so that its next tick is its first, whatever its time. Its candles and rules stay.
func (m *Market) Reset(s *State, to Effects) error {
	w := m.writer(s, to)
	w.leave()
	s.stats, s.watch.heading = stats{total: s.stats.total}, 0
	if s.watch.load.rules > 0 {
		s.watch.next, s.watch.until = [ladders]Decimal{bottom, bottom, bottom, bottom, s.watch.leastMove}, Seq{}
	}
	return w.err
}
