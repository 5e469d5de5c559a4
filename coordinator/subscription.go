package coordinator

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// resubscribeEvery is the least time between two attempts to subscribe.
const resubscribeEvery = time.Second

// A subscription is one connection that listens on two channels: the roster's,
// which announces changes, and the member's own, where nothing is published.
// Redis ends it as soon as the connection closes, so the count of subscribers
// to the second shows that the member's process still exists.
type subscription struct {
	number int
	drop   context.CancelFunc
}

func (b *redisBackend) listen(ctx context.Context) (<-chan struct{}, func()) {
	ctx, cancel := context.WithCancel(ctx)
	changed, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		b.keepSubscribed(ctx, changed)
	}()
	return changed, func() {
		cancel()
		// A handshake with a silent server cannot be interrupted: see within.
		select {
		case <-done:
		case <-time.After(b.cfg.callTimeout()):
		}
	}
}

func (b *redisBackend) keepSubscribed(ctx context.Context, changed chan<- struct{}) {
	for number := 1; ctx.Err() == nil; number++ {
		pause := time.After(resubscribeEvery)
		if err := b.subscribe(ctx, number, changed); resp.Says(err, "NOPERM") {
			b.cfg.Logger.Warn("may not subscribe, so shards will move more slowly", zap.Error(err))
			return
		}
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
}

// subscribe serves one subscription until it fails or is dropped.
func (b *redisBackend) subscribe(ctx context.Context, number int, changed chan<- struct{}) error {
	ctx, drop := context.WithCancel(ctx)
	defer drop()
	own := b.cfg.Roster + ":" + b.id
	defer b.sub.Store(nil)
	// Each node of a Cluster counts only its own subscribers, so this is on the server that runs the heartbeats.
	return b.client.Subscribe(ctx, func(channel string) {
		if channel == own {
			b.sub.Store(&subscription{number, drop})
		}
		// A confirmation signals too, for whatever was missed while unsubscribed.
		select {
		case changed <- struct{}{}:
		default:
		}
	}, b.cfg.Roster, own)
}
