package market

import (
	"cmp"
	"math"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/candle"
	"github.com/ticklane/ticklane/ticker/internal/rule"
)

// Studies are tested, and splits are made, when a tick's time passes theirs or the clock does, by which rules expire too.
// That is the clock of the records' storing.
// Each record first has done what was due before it, so it makes no difference whether a timer came between.

// A step is the work of one record on its symbol. It gathers the alerts, and remembers its first error.
type step struct {
	*Market
	*State
	symbol string
	to     Store
	alerts []ticker.Alert
	err    error
}

func (m *Market) step(symbol string, s *State, to Store) *step {
	m.findDays(symbol, s)
	return &step{Market: m, State: s, symbol: symbol, to: to}
}

func (p *step) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *step) config() candle.Config { return p.candles(p.State) }

// Reach brings a symbol up to the storing of its next record, and returns what that fires.
// It must come before any change but those of [Market.Apply], [Market.Close] and [Market.Sweep].
func (m *Market) Reach(symbol string, s *State, stored time.Time, to Store) ([]ticker.Alert, error) {
	p := m.step(symbol, s, to)
	p.reach(stored)
	return p.alerts, p.err
}

func (p *step) reach(stored time.Time) {
	p.runClock(stored.UnixMilli())
	p.fail(p.followCalendar(p.symbol, p.State, stored, p.to))
}

// Alarm reports when [Market.Close] is to be called, if that is sooner than it has said before.
func (m *Market) Alarm(s *State) (at time.Time, sooner bool) {
	return s.Candles.Alarm(m.closeAfter(), min(m.testDue(s), s.splits.due()))
}

// Close does what is due at a time, up to which all of the symbol's ticks must have been applied, and returns what that fires.
func (m *Market) Close(symbol string, s *State, now time.Time, to Store) ([]ticker.Alert, error) {
	p := m.step(symbol, s, to)
	p.runClock(now.UnixMilli())
	p.fail(s.Candles.Close(now.Add(-m.closeAfter()), p.config(), to))
	return p.alerts, p.err
}

// Sweep does what is due at the time of [rule.Watch.SweepDue], and returns what that fires.
func (m *Market) Sweep(symbol string, s *State, now time.Time, to Store) ([]ticker.Alert, error) {
	p := m.step(symbol, s, to)
	if s.Rules.SweepDue() == 0 { // the state may have been deleted, and have left its rows
		p.fail(s.Rules.Sweep(symbol, now, to))
	}
	p.runClock(now.UnixMilli())
	return p.alerts, p.err
}

// testDue returns the Unix millisecond at which the clock closes the next candle that waits to be tested.
func (m *Market) testDue(s *State) int64 {
	end, waits := s.Rules.NextEnd()
	if !waits {
		return math.MaxInt64
	}
	return max(end*1000+s.Rules.Delay(), s.Candles.Stored()) + m.closeAfter().Milliseconds()
}

// runClock does what is due by a Unix millisecond, in order.
func (p *step) runClock(now int64) {
	for p.err == nil {
		test, split, sweep := p.testDue(p.State), p.splits.due(), cmp.Or(int64(p.Rules.SweepDue()), math.MaxInt64)
		switch first := min(test, split, sweep); {
		case first > now:
			return
		case first == test:
			p.test(time.UnixMilli(test))
		case first == sweep:
			p.fail(p.Rules.Sweep(p.symbol, time.UnixMilli(sweep), p.to))
		default:
			p.makeSplits(math.MinInt64, time.UnixMilli(split))
		}
	}
}

// testThrough tests the candles that end by a Unix second.
func (p *step) testThrough(second int64, now time.Time) {
	for end, waits := p.Rules.NextEnd(); waits && end <= second && p.err == nil; end, waits = p.Rules.NextEnd() {
		p.test(now)
	}
}

func (p *step) test(now time.Time) {
	alerts, err := p.Rules.Test(p.symbol, now, func(i calendar.Interval, last int64) (rule.Past, error) {
		return p.Candles.Past(i, last, p.config(), p.to.Rows)
	}, p.to)
	p.alerts = append(p.alerts, alerts...)
	p.fail(err)
}

// applyInStep is Apply for a symbol with studies, a split that waits or a calendar to take, and for a tick from before a split.
func (m *Market) applyInStep(s *State, t ticker.Tick, ahead bool, at *Arrival, to Store) ([]ticker.Alert, error) {
	p := m.step(t.Symbol, s, to)
	p.reach(at.Stored)
	believed, now := true, at.Stored.Add(candle.ClockSkew).Unix()
	if ahead { // one wrong time closes no candle, and brings on no split
		believed, now = s.Candles.NearlyRunsAhead(), math.MaxInt64
	}
	if believed && s.splits.next != 0 && t.Time >= s.splits.next {
		p.makeSplits(t.Time, at.Stored)
	}
	if s.splits.oldBefore != 0 && t.Time < s.splits.oldBefore {
		p.adjust(&t)
	}
	second := calendar.FloorDiv(t.Time, 1e9)
	if !believed && second < at.Stored.Unix()+60 { // it is likely of the candle in which it was stored
		believed, second = true, at.Stored.Unix()
	}
	if believed {
		p.testThrough(second, at.Stored)
		s.Rules.Trade(second, now, s.days.calendar)
	}
	if !ahead {
		s.Rules.Pace(t.Time/1e6, at.Stored.UnixMilli())
	}
	if p.err != nil {
		return nil, p.err
	}
	alerts, err := m.applyAny(s, t, ahead, at, to)
	return append(p.alerts, alerts...), err
}
