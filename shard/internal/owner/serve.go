// Package owner serves one shard under one lease. [Config.Serve] opens and closes the
// session and keeps its deadlines. In between, a state machine feeds the engine
// and commits its work.
package owner

import (
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Lease is a member's right to one shard, as package coordinator grants it.
type Lease struct {
	Shard    int
	Token    string
	Epoch    int64
	Handover <-chan struct{}
}

// Config is what a member gives its owners.
type Config struct {
	Engines engine.Factory
	// Window is that of idempotency keys.
	Window time.Duration
	// At a handover, running calls get CallGrace, and the last commit CommitGrace more.
	CallGrace, CommitGrace time.Duration

	Commits *round.Loop
	Logs    *follow.Follower
	Retrier *round.Retrier
	// Background runs what may outlive a lease, but not the member.
	Background func(func(context.Context))
	Report     func(wire.Report)

	// opening lets one owner open an output for all.
	opening  sched.Mutex
	measured sharedMeasure
}

// Serve works on a shard until it is to move, ctx ends, or its sealed log is
// committed to the end. In that case the task is finished, and ready to be copied.
func (cfg *Config) Serve(ctx context.Context, group *store.Group, lease Lease) (finished bool, err error) {
	task := group.Task(lease.Shard)
	defer closeSession(ctx, cfg, task, lease.Token)
	session, err := task.Open(ctx, lease.Token)
	if err != nil || session.Finished {
		return err == nil, err
	}
	backlog, err := readBacklog(ctx, session)
	if err != nil {
		return false, err
	}

	o := newOwner(ctx, cfg, group, session, lease, backlog)
	defer o.close(ctx)
	s := cfg.Retrier.Scheduler
	s.Wait(o.stopped, lease.Handover, ctx.Done())
	o.handOver()
	if sched.Sleep(ctx, s, cfg.CallGrace, o.ended) && !sched.Closed(o.ended) {
		o.engine.Close(context.Canceled)
		sched.Sleep(ctx, s, cfg.CommitGrace, o.ended)
	}
	switch {
	case sched.Closed(o.ended):
		return session.Finished, o.err
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	}
	return false, errors.New("the last commit did not succeed within the grace period")
}

func readBacklog(ctx context.Context, s *store.Session) (b engine.Backlog, err error) {
	for m, err := range s.Parked(ctx) {
		if err != nil {
			return b, err
		}
		b.Parked = append(b.Parked, m)
	}
	b.Unread, b.Deaths, b.Timers, b.Now = s.Unread, s.Deaths, s.Timers, s.Opened
	if len(b.Parked) > 0 {
		b.Dropped, err = s.Dropped(ctx)
	}
	return b, err
}

// closeSession tells later owners that this process has outlived its session, so
// that they suspect no record. While the lease is held, the next owner waits for that.
func closeSession(ctx context.Context, cfg *Config, task store.Task, token string) {
	closed := make(chan struct{})
	cfg.Background(func(ctx context.Context) {
		defer close(closed)
		_ = cfg.Retrier.Do(ctx, func() error { return task.Close(ctx, token) }) // at worst a death too many is counted
	})
	sched.Sleep(ctx, cfg.Retrier.Scheduler, cfg.CommitGrace, closed)
}
