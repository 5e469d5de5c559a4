// Package events follows a group's results once, for any number of clients. It keeps
// the quotes and the latest candles and alerts in memory, and gives each client those that it asks for.
package events

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/shard"
)

const (
	// News wait for flushAfter, so that a client gets many in one write.
	flushAfter = 25 * time.Millisecond
	retryAfter = 500 * time.Millisecond
)

// A Kind is one of the things that a client can ask for.
type Kind int

// Candles and alerts come once each, and can be resumed. Of quotes only the latest counts.
const (
	Candles Kind = iota
	Alerts
	Quotes
	kinds
)

// Kinds has each by the name that a client gives.
var Kinds = map[string]Kind{"candles": Candles, "alerts": Alerts, "quotes": Quotes}

// A Hub follows one group until that is gone.
type Hub struct {
	topic *shard.Topic
	group string
	log   *zap.Logger
	// done is closed when Run has ended, and news holds a token while there is something to flush.
	done, news chan struct{}
	// catchingUp holds a token for each client that reads from Redis.
	catchingUp chan struct{}
	quotes     quoteBoard
	// Latest has the alerts that fired last.
	Latest LatestAlerts

	mu       sync.Mutex
	journals [Quotes]journal
	// audiences has the clients of each kind, and woken those with news.
	audiences     [kinds]audience
	woken         []*Client
	subscriptions int
}

// Open returns once the Hub has the recent candles and alerts of a group, which must exist: its mode decides where its outputs lie.
func Open(ctx context.Context, topic *shard.Topic, group string, log *zap.Logger) (*Hub, error) {
	h := &Hub{topic: topic, group: group, log: log, done: make(chan struct{}), news: make(chan struct{}, 1), catchingUp: make(chan struct{}, maxCatchingUp)}
	h.quotes.init()
	for kind := range Quotes {
		if err := h.openJournal(ctx, kind); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// Run rides out an outage of Redis. It ends with ctx, or once the group or the topic is gone, and the clients with it.
func (h *Hub) Run(ctx context.Context) error {
	defer close(h.done)
	all, ctx := errgroup.WithContext(ctx)
	for kind := range Quotes {
		all.Go(func() error {
			return h.persist(ctx, func(ctx context.Context) error { return h.readJournal(ctx, kind, true) })
		})
	}
	all.Go(func() error { return h.persist(ctx, h.keepQuotes) })
	all.Go(func() error { return h.keepFlushing(ctx) })
	return all.Wait()
}

func gone(err error) bool { return errors.Is(err, shard.ErrLost) || errors.Is(err, shard.ErrNotFound) }

// persist repeats work until ctx ends, or what it reads is gone or has a gap.
func (h *Hub) persist(ctx context.Context, work func(context.Context) error) error {
	for warned := (time.Time{}); ; {
		err := work(ctx)
		if ctx.Err() != nil || gone(err) || errors.Is(err, shard.ErrGap) {
			return err
		}
		if err != nil && time.Since(warned) > time.Minute {
			warned = time.Now()
			h.log.Warn("cannot follow the group; trying again", zap.Error(err))
		}
		cli.Sleep(ctx, retryAfter)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (h *Hub) keepFlushing(ctx context.Context) error {
	for {
		select {
		case <-h.news:
			cli.Sleep(ctx, flushAfter)
			h.flush()
		case <-ctx.Done():
			return nil
		}
	}
}

// flush enters the quotes that have come, and wakes the clients that have news.
func (h *Hub) flush() {
	h.quotes.enter(func(changed []*Quote) {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, q := range changed {
			for c := range h.audiences[Quotes].of(q.Symbol, "") {
				if len(c.Symbols) > 0 {
					c.quotes[q.Symbol] = q
				}
				h.wake(c)
			}
		}
		for _, c := range h.woken {
			c.woken = false
			signal(c.ready)
		}
		h.woken = nil
	})
}

func (h *Hub) wake(c *Client) {
	if !c.woken {
		c.woken, h.woken = true, append(h.woken, c)
	}
}
