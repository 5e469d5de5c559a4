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
	// closeTimer is a symbol's one timer, at which its candles may be due.
	closeTimer = "close"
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
}

// effects are a record's, for a Market.
type effects struct{ *shard.Record }

func (e effects) CloseCandle(value []byte) { e.Emit(CandlesOutput, value) }

func (e *evaluator) handle(ctx context.Context, r *shard.Record, state *ticker.State) (err error) {
	m := e.market.Load()
	if m == nil && (e.topic.Format() > 1 || state.HasMarket()) {
		if m, err = e.upgraded(ctx); err != nil {
			return err
		}
	}
	if r.Addressed() {
		err = shard.Permanent(applyChange(r, state, m))
	} else if _, fired := r.Timer(); !fired {
		err = e.handleTick(ctx, r, state, m)
	} else if !state.HasMarket() { // its state was deleted
		r.DeleteState()
	} else {
		err = m.Close(state, r.Time(), effects{r})
	}
	if m != nil && state.HasMarket() && !r.Competing() {
		if at, sooner := m.Alarm(state); sooner {
			r.SetTimer(closeTimer, at, nil)
		}
	}
	return err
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

func (e *evaluator) handleTick(ctx context.Context, r *shard.Record, state *ticker.State, m *ticker.Market) (err error) {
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
	if entry, _ := r.Entry(); m == nil {
		alerts, err = state.Apply(&t, ticker.Seq(r.ID()), ticker.Seq(entry), e.zone, r)
	} else {
		alerts, err = m.Apply(state, &t, ticker.Arrival{Seq: ticker.Seq(r.ID()), Entry: ticker.Seq(entry), Stored: storedAt(r)}, effects{r})
	}
	switch {
	case err == nil:
	case errors.Is(err, ticker.ErrTooFarAhead):
		return shard.Permanent(err)
	default:
		return err
	}
	if state.RunsAhead() {
		e.warnOfLead(r, time.Unix(0, t.Time))
	}
	if len(alerts) > 0 {
		emitAlerts(r, e.group, alerts, tracing.Headers(ctx))
	}
	if e.trace != "" && r.Key() == e.trace {
		emitTrace(r)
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
