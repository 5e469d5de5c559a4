package market

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/candle"
	"github.com/ticklane/ticklane/ticker/internal/indicator"
	"github.com/ticklane/ticklane/ticker/internal/quote"
	"github.com/ticklane/ticklane/ticker/internal/rule"
)

// MinCloseAfter keeps the candles of a replay from closing after each tick.
const MinCloseAfter = 100 * time.Millisecond

// defaultMaxAhead is also the limit for a quote that is turned back, where a Market has none.
const defaultMaxAhead = 24 * time.Hour

// ErrTooFarAhead is wrapped by the error for a tick that is past [Market.MaxAhead].
var ErrTooFarAhead = errors.New("its time is too far ahead")

// A Market is the rules of time by which ticks become quotes and candles. A symbol keeps the
// intervals with which it has begun, so those must not change, and Calendars can only grow.
//
// After an error of any method, the State and what was written to the Store must be discarded.
type Market struct {
	Calendars *calendar.History // not nil
	Late      ticker.LateRule
	// MaxAhead, unless it is 0, is how far a tick's time may be past its storing.
	MaxAhead time.Duration
	// CloseAfter is how long a candle stays open past its end, and past the storing of its symbol's last tick.
	// Less than [MinCloseAfter] counts as that.
	CloseAfter time.Duration
	Keeps      ticker.Keeps // not empty
}

// Default returns the rules of a group that is given none but its zone.
func Default(zone *time.Location) *Market {
	days := calendar.NewHistory(calendar.Version{File: calendar.Daily(zone, ticker.Session{})})
	return &Market{Calendars: days, MaxAhead: defaultMaxAhead, CloseAfter: 2 * time.Second, Keeps: ticker.Keeps{
		{Interval: ticker.Minute, Count: 7 * 24 * 60},
		{Interval: ticker.Hour, Seconds: 2 * 365 * int64(ticker.Day)},
		{Interval: ticker.Day},
	}}
}

// Seq is a tick's place in the order in which its symbol's ticks were stored.
type Seq = quote.Seq

// An Arrival says where and when a tick was stored.
type Arrival struct {
	// Entry is its ID in a plain stream, if it came from one.
	Seq, Entry Seq
	Stored     time.Time
}

// A Store has a symbol's rows, and takes its closed candles. All must be committed together with its State.
type Store interface {
	candle.Store
	rule.Store
	// TellSplit is given what [DecodeSplit] reads, when one is made or taken back.
	TellSplit(value []byte)
}

func (m *Market) closeAfter() time.Duration {
	return max(m.CloseAfter, MinCloseAfter).Truncate(time.Millisecond)
}

// Apply adds t to a symbol's candles and quote, and returns the alerts that it fires.
// It uses t.Time even if t.HasTime is false, and counts a negative size as none.
func (m *Market) Apply(s *State, t *ticker.Tick, at *Arrival, to Store) ([]ticker.Alert, error) {
	stored := at.Stored.UnixNano()
	switch ahead := t.Time > stored+int64(candle.ClockSkew); {
	case !m.knowsDays(s, stored/1e6) || s.Rules.HasStudies() || s.splits.concern(t):
		return m.applyInStep(s, *t, ahead, at, to)
	case ahead || t.SizeIsTotal || !s.Candles.AddToOpen(t, stored/1e6):
		return m.applyAny(s, *t, ahead, at, to)
	}
	return m.quote(s, t, at, to)
}

// applyAny can also take a tick that is from the future, has the day's total, or is not of the open bar's time.
//
// Candles go by the ticks' own times, whatever their order. For the quote, a tick from the future has the time
// of the one before, so that it neither ends the day nor makes others late. If all are, each has that of its storing.
func (m *Market) applyAny(s *State, t ticker.Tick, ahead bool, at *Arrival, to Store) ([]ticker.Alert, error) {
	stored := at.Stored.UnixNano()
	lead := time.Duration(t.Time - stored)
	if ahead && m.MaxAhead > 0 && lead > m.MaxAhead {
		return nil, fmt.Errorf("%w: %s is %v past its storing, and the limit is %v",
			ErrTooFarAhead, time.Unix(0, t.Time).UTC().Format(time.RFC3339Nano), lead.Round(time.Second), m.MaxAhead)
	}
	m.leaveTheFuture(s, at)
	quoted := t
	if ahead && (s.Quote.Ticks == 0 || s.Candles.NearlyRunsAhead()) {
		quoted.Time = stored
	} else if ahead {
		quoted.Time = s.Quote.Reached()
	}
	if t.SizeIsTotal {
		t.Size = s.Quote.Traded(&quoted, s.days.calendar)
		quoted.Size = t.Size
	}
	if err := m.beginFromImport(s, &quoted, to); err != nil {
		return nil, err
	}
	if err := s.Candles.Add(&t, stored/1e6, ahead, m.candles(s), to); err != nil {
		return nil, err
	}
	return m.quote(s, &quoted, at, to)
}

// leaveTheFuture turns back a quote that lies after the storing of all its ticks, so that the next is not late.
// The open bar goes too, if it is further ahead than a tick may be.
func (m *Market) leaveTheFuture(s *State, at *Arrival) {
	now := (max(at.Stored.UnixMilli(), s.Candles.Stored()) + candle.ClockSkew.Milliseconds()) / 1000
	if s.Quote.IsAfter(now, at.Seq) {
		s.Quote.TurnBack(now, s.days.calendar)
		s.Candles.DropOpenAfter(now + int64(cmp.Or(m.MaxAhead, defaultMaxAhead)/time.Second))
	}
}

// quote gives a tick to the quote, and to the rules if it has become the last.
func (m *Market) quote(s *State, t *ticker.Tick, at *Arrival, to Store) ([]ticker.Alert, error) {
	var was rule.Before
	s.Rules.Note(&was, &s.Quote)
	isLast := s.Quote.Apply(t, at.Seq, s.days.calendar, m.Late)
	reached := s.Rules.Follow(&was, &s.Quote, at.Entry)
	if !isLast || !reached {
		return nil, nil
	}
	return s.Rules.Fire(t.Symbol, was, &s.Quote, at.Entry, at.Stored, to)
}

// PutRule makes a rule fire on the ticks that are applied from now on.
func (m *Market) PutRule(s *State, p *rule.Put, to Store) error {
	if err := CheckRule(&p.Rule, m.candles(s)); err != nil {
		return err
	}
	clock := rule.Clock{Calendar: s.days.calendar, Closed: math.MinInt64, Stored: s.Candles.Stored(), CloseAfter: m.closeAfter()}
	if since := p.Stored.Add(-m.closeAfter()); since.UnixMilli() >= s.Candles.Stored() {
		clock.Closed = (since.UnixMilli() - s.Rules.Delay()) / 1000
	}
	return s.Rules.Put(p, &s.Quote, clock, to)
}

// CheckRule refuses an expression for which no symbol could have the candles.
func CheckRule(r *ticker.Rule, c candle.Config) error {
	if !r.When.IsExpression() || r.Interval <= 0 {
		return nil
	}
	formula, err := indicator.Parse(string(r.When))
	if err != nil {
		return err
	}
	depth, err := c.Depth(r.Interval)
	if err == nil && formula.Needs() > depth {
		return fmt.Errorf("the expression needs %d candles of %v, and --candles %v is sure to keep only %d", formula.Needs(), r.Interval, c.Keeps, depth)
	}
	return err
}

// Reset forgets a symbol's quote, so that its next tick is its first, whatever its time. Its candles and rules stay.
func (m *Market) Reset(s *State, to Store) error {
	s.Quote.Reset()
	s.Rules.Reset()
	return s.Candles.FileAll(m.candles(s), to)
}
