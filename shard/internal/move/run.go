// Package move copies a stream into a topic, exactly once: the plain stream for the
// router, and an outbox for EmitTo. A mover's mark in each shard is the position of
// the last record that went there, so none goes twice, and a mover can stop anywhere.
package move

import (
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ErrNotOurs ends a router without a decoder, since it would read the entries differently.
var ErrNotOurs = errors.New("the plain stream is for a member with a decoder")

// Config is what a member gives its router.
type Config struct {
	Client  store.Client
	Decode  plain.Decoder
	Linger  time.Duration
	Retrier *round.Retrier
	Report  func(wire.Report)
}

// Run moves a source under the router's lease until ctx ends, which it has end do if it cannot go on.
func Run(ctx context.Context, cfg Config, source store.Source, token string, end context.CancelCauseFunc) {
	loop := round.NewLoop(cfg.Client, cfg.Retrier.Scheduler, round.Pace{})
	defer loop.Close(context.Background())
	m := &mover{cfg: cfg, source: source, token: token, count: 16, onEnd: end}
	handle := loop.Add(m, &m.mu, source.Key())

	producer := "router"
	if source.Inbox {
		producer = "router:inbox"
	}
	sender, highest, err := produce.Resume(ctx, source.Topic, cfg.Client, produce.Config{
		Producer: producer, Patience: produce.DefaultPatience, Frames: true, Retrier: cfg.Retrier, OnChange: handle.Wake,
	})
	if err != nil {
		end(err)
		return
	}
	defer sender.Close(context.Background())
	defer handle.Stop()
	measure, err := source.Topic.Measure(ctx)
	if err != nil {
		end(err)
		return
	}
	m.start(sender, measure, highest)
	handle.Wake()
	cfg.Retrier.Scheduler.Wait(ctx.Done())
}
