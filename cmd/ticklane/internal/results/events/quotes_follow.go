package events

import (
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/market"
)

const (
	// Quotes are followed until nobody has wanted them for idleAfter.
	idleAfter = 5 * time.Minute
	// A symbol's quote is asked for every minEvery, or for many symbols at quotesASecond in all, but at least every maxEvery.
	minEvery, maxEvery = 100 * time.Millisecond, time.Second
	quotesASecond      = 50_000
	// The states are read again every rereadEvery, for what was changed by hand. In format 1,
	// which has no output of quotes, they are read every pollEvery.
	rereadEvery, pollEvery = 30 * time.Second, 200 * time.Millisecond
)

// keepQuotes waits until someone wants the quotes, and then follows them until nobody does.
func (h *Hub) keepQuotes(ctx context.Context) (err error) {
	for h.quotes.idle() {
		select {
		case <-h.quotes.wanted:
		case <-ctx.Done():
			return nil
		}
	}
	defer func() { h.quotes.loaded(err, false) }()
	output, err := h.topic.Output(ctx, h.group, string(live.ServedQuotes))
	if err != nil {
		return err
	}
	since := time.Now()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer stop()
		return h.keepAsking(ctx)
	})
	both.Go(func() error {
		return shard.Scan(ctx, output, since, true, func(r *shard.Record) error {
			q := ticker.Quote{Symbol: r.Key()}
			if err := q.DecodeValue(r.Value()); err != nil {
				h.log.Warn("cannot read a quote", zap.Error(err))
				return nil
			}
			h.arrive(q, time.Now(), false)
			signal(h.news)
			return nil
		})
	})
	return both.Wait()
}

// keepAsking has the group emit its quotes, and reads the states for those that it will not.
func (h *Hub) keepAsking(ctx context.Context) error {
	var asked, since, readAt time.Time
	for !h.quotes.idle() {
		if h.topic.Format() > 1 && time.Since(asked) >= live.AskEvery {
			unbroken, err := live.ServedQuotes.Ask(ctx, h.topic, h.group, h.quotes.interval())
			if asked = time.Now(); err != nil {
				// A server that is full, or a user who may only read, leaves the polling.
				asked, since = time.Time{}, time.Time{}
			} else if !unbroken.Equal(since) {
				since, readAt = unbroken, time.Time{}
			}
		}
		if began := time.Now(); began.After(readAt) {
			if err := h.readStates(ctx); err != nil {
				return err
			}
			if h.quotes.loaded(nil, true); readAt.IsZero() {
				asked = time.Time{} // now that the number of symbols is known
			}
			switch took := time.Since(began); {
			case since.IsZero():
				readAt = began.Add(2 * took)
			case began.Sub(since) < live.AskHeard: // the group may not have heard yet
				readAt = since.Add(live.AskHeard)
			default:
				readAt = began.Add(max(rereadEvery, 100*took))
			}
		}
		if !Sleep(ctx, pollEvery) {
			break
		}
	}
	return nil
}

func (b *quoteBoard) interval() time.Duration {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return min(max(time.Duration(len(b.quotes))*time.Second/quotesASecond, minEvery), maxEvery).Truncate(minEvery)
}

func (h *Hub) readStates(ctx context.Context) error {
	b, began := &h.quotes, time.Now()
	b.mu.RLock()
	ticks := make(map[string]uint64, len(b.quotes))
	for _, q := range b.quotes {
		ticks[q.Symbol] = q.Ticks
	}
	b.mu.RUnlock()
	err := shard.States(ctx, h.topic, h.group, func(symbol string, state *market.State) error {
		if state.Ticks() != ticks[symbol] {
			h.arrive(state.Quote(symbol), began, true)
		}
		delete(ticks, symbol)
		return nil
	})
	if err != nil {
		return err
	}
	for symbol := range ticks {
		h.arrive(ticker.Quote{Symbol: symbol}, began, true)
	}
	h.flush()
	return nil
}
