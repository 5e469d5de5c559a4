package events

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/market"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/settings"
)

const (
	// Quotes are followed until nobody has wanted them for idleAfter.
	idleAfter = 5 * time.Minute
	// A symbol's quote is emitted every minEvery, or for many symbols at quotesASecond in all, but at least every maxEvery.
	minEvery, maxEvery = 100 * time.Millisecond, time.Second
	quotesASecond      = 50_000
	// The states are read again every rereadEvery, for what was changed by hand. Without a subscription,
	// as on a full server or for a user who may only read, they are read every pollEvery.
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
	output, err := h.topic.Output(ctx, h.group, records.Quotes)
	if err != nil {
		return err
	}
	since := time.Now()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer stop()
		return h.keepSubscribed(ctx)
	})
	both.Go(func() error {
		return shard.Scan(ctx, output, since, true, func(r *shard.Record) error {
			q, _, err := records.Quote(r.Key(), r.Value())
			if err != nil {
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

// keepSubscribed has the group emit its quotes, and reads the states for those that it does not.
func (h *Hub) keepSubscribed(ctx context.Context) error {
	subscriber := settings.Subscriber{Topic: h.topic, Group: h.group}
	var readAt, renewAt time.Time
	var readTook time.Duration
	for !h.quotes.idle() {
		if began := time.Now(); began.After(readAt) {
			if err := h.readStates(ctx); err != nil {
				return err
			}
			h.quotes.loaded(nil, true)
			readTook = time.Since(began)
			readAt = began.Add(max(rereadEvery, 100*readTook))
		}
		if now := time.Now(); now.After(renewAt) {
			gap, wait, err := subscriber.Renew(ctx, h.quotes.interval())
			switch {
			case err != nil && readAt.After(now.Add(readTook)):
				readAt = now.Add(readTook)
			case gap:
				readAt = time.Now().Add(wait)
			}
			if err == nil {
				renewAt = now.Add(settings.RenewEvery)
			}
		}
		if !cli.Sleep(ctx, pollEvery) {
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
	unread := make(map[string]*Quote, len(b.quotes))
	for _, q := range b.quotes {
		unread[q.Symbol] = q
	}
	b.mu.RUnlock()
	err := shard.States(ctx, h.topic, h.group, func(symbol string, state *market.State) error {
		if mayDiffer(state, unread[symbol]) {
			h.arrive(state.Quote.Quote(symbol), began, true)
		}
		delete(unread, symbol)
		return nil
	})
	if err != nil {
		return err
	}
	for symbol := range unread {
		h.arrive(ticker.Quote{Symbol: symbol}, began, true)
	}
	h.flush()
	return nil
}

// mayDiffer spares most states the making of a quote. Without a tick, a split changes the last price and an import the previous close.
func mayDiffer(state *market.State, shown *Quote) bool {
	if shown == nil {
		return state.Quote.Ticks > 0
	}
	return state.Quote.Ticks != shown.Ticks || state.Quote.Last != shown.Last || state.Quote.Base() != *cmp.Or(shown.PrevClose, &shown.Open)
}
