package live

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/tracing"
	"github.com/ticklane/ticklane/ticker"
)

const (
	// CandlesOutput is the name of the group's output of closed candles. A record's key is the
	// symbol, and [ticker.Candle.DecodeValue] reads its value.
	CandlesOutput = "candles"
	// At closeTimer a symbol's candles may be due, and at sweepTimer its rules.
	closeTimer, sweepTimer = "close", "sweep"
	// warnEvery is how often a member warns of a feed that runs ahead.
	warnEvery = 10 * time.Minute
)

// An evaluator is the handler of a member.
type evaluator struct {
	topic *shard.Topic
	group string
	zone  *time.Location
	delay time.Duration
	trace string
	log   *zap.Logger
	// market is nil while the topic is in format 1.
	market   atomic.Pointer[ticker.Market]
	warnedAt atomic.Int64
	pushes   pushes
}

// effects are a record's, for a Market.
type effects struct {
	*shard.Record
	group string
}

func (e *effects) CloseCandle(value []byte) { e.Emit(CandlesOutput, value) }

func (e *evaluator) handleBatch(ctx context.Context, batch []shard.KeyBatch[ticker.State]) error {
	prefetchChanges(batch)
	to, now := &effects{group: e.group}, time.Now()
	for _, k := range batch {
		k.Fail(e.handleKey(ctx, to, k.Records, k.State, now))
	}
	return nil
}

func prefetchChanges(batch []shard.KeyBatch[ticker.State]) {
	for _, k := range batch {
		for _, r := range k.Records {
			if r.Addressed() {
				prefetchChange(r)
			}
		}
	}
}

// handle is for where each record needs a call of its own.
func (e *evaluator) handle(ctx context.Context, r *shard.Record, state *ticker.State) error {
	return e.handleKey(ctx, &effects{group: e.group}, []*shard.Record{r}, state, time.Now())
}

func (e *evaluator) handleKey(ctx context.Context, r *effects, records []*shard.Record, state *ticker.State, now time.Time) (err error) {
	m, ticks, sweepDue := e.market.Load(), state.Ticks(), state.SweepDue()
	changed := false
	for _, r.Record = range records {
		addressed := r.Addressed()
		if m == nil && (e.topic.Format() > 1 || state.HasMarket() || addressed && needsMarket(r.Value())) {
			if m, err = e.upgraded(ctx); err != nil {
				return err
			}
		}
		switch timer, fired := r.Timer(); {
		case addressed:
			err = shard.Permanent(applyChange(r, state, m))
			changed = changed || state.Ticks() != ticks // after a reset, later ticks may bring the count back
		case !fired:
			err = e.handleTick(ctx, r, state, m)
		case timer == sweepTimer:
			err, sweepDue = state.Sweep(r.Key(), r.Time(), r), 0
		case timer != closeTimer:
			QuoteOutput(timer).emit(r.Record, state)
		case state.HasMarket(): // unless its state was deleted
			err = m.Close(state, r.Time(), r)
		}
		if err != nil {
			return err
		}
	}
	if m != nil {
		err = schedule(r, state, m, sweepDue)
	}
	if changed || state.Ticks() != ticks {
		e.pushes.changed(r.Record, state, now)
	}
	if state.Ticks() == 0 && *state == (ticker.State{}) {
		r.DeleteState()
	}
	return err
}

// schedule sets the symbol's timers. A competing group has none, so its ticks do the sweeping.
func schedule(r *effects, state *ticker.State, m *ticker.Market, sweepWas ticker.Expiry) error {
	due := state.SweepDue()
	if r.Competing() {
		if now := storedAt(r.Record); due.Passed(now) {
			return state.Sweep(r.Key(), now, r)
		}
		return nil
	}
	if due != sweepWas && due != 0 {
		r.SetTimer(sweepTimer, time.UnixMilli(int64(due)), nil)
	}
	if state.HasMarket() {
		if at, sooner := m.Alarm(state); sooner {
			r.SetTimer(closeTimer, at, nil)
		}
	}
	return nil
}

// upgraded takes up the rules of format 2 in a member that began before them.
func (e *evaluator) upgraded(ctx context.Context) (*ticker.Market, error) {
	text, err := TimeRules{}.first(ctx, e.topic, e.group)
	if err != nil {
		return nil, err
	}
	m, err := decodeMarket(text, e.zone)
	e.market.Store(m)
	return m, err
}

// storedAt is the record's time, unless that is from the ID of a plain entry and cannot be one.
func storedAt(r *shard.Record) time.Time {
	const earliest, latest = 946684800, 4102444800 // the years 2000 and 2100
	if stored := r.Time(); earliest < stored.Unix() && stored.Unix() < latest {
		return stored
	}
	return time.Now()
}

func (e *evaluator) handleTick(ctx context.Context, r *effects, state *ticker.State, m *ticker.Market) (err error) {
	t := ticker.Tick{Symbol: r.Key()}
	if err := t.DecodeValue(r.Value()); err != nil {
		return shard.Permanent(err)
	}
	if !t.HasTime {
		t.Time = r.Time().UnixNano()
	}
	if e.delay > 0 {
		if err := sleep(ctx, e.delay); err != nil {
			return err
		}
	}
	var alerts []ticker.Alert
	entry, _ := r.Entry()
	if m == nil {
		alerts, err = state.Apply(&t, ticker.Seq(r.ID()), ticker.Seq(entry), e.zone, r.Record)
	} else {
		alerts, err = m.Apply(state, &t, ticker.Arrival{Seq: ticker.Seq(r.ID()), Entry: ticker.Seq(entry), Stored: storedAt(r.Record)}, r)
	}
	switch {
	case err == nil:
	case errors.Is(err, ticker.ErrTooFarAhead):
		return shard.Permanent(err)
	default:
		return err
	}
	if state.RunsAhead() {
		e.warnOfLead(r.Record, time.Unix(0, t.Time))
	}
	if len(alerts) > 0 {
		r.emitAlerts(alerts, tracing.Headers(ctx))
	}
	if e.trace != "" && r.Key() == e.trace {
		emitTrace(r.Record)
	}
	return nil
}

func (e *evaluator) warnOfLead(r *shard.Record, stamp time.Time) {
	stored := storedAt(r)
	if last := e.warnedAt.Load(); stored.Sub(time.Unix(last, 0)) >= warnEvery && e.warnedAt.CompareAndSwap(last, stored.Unix()) {
		e.log.Warn("the feed's times are ahead of Redis's clock, so its candles are too; check its clock and its zone",
			zap.String("symbol", r.Key()), zap.Duration("ahead", stamp.Sub(stored).Round(time.Second)))
	}
}
