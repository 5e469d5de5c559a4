// Package owner serves one shard under one lease. [Config.Serve] keeps the
// session's deadlines, while a state machine feeds the engine
// and commits its work.
package owner

import (
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Config is what a member gives its owners.
type Config struct {
	Engines engine.Factory
	Policy  engine.Policy
	// Pending are the entries that the group has taken over from a Redis group.
	Pending []wire.ID
	// Phase keeps the member's periodic commits apart from those of others.
	Phase time.Duration
	// At a handover, running calls get CallGrace, and the last commit CommitGrace more.
	CallGrace, CommitGrace time.Duration

	Commits *round.Loop
	// Followers has one for each slot.
	Followers []*follow.Follower
	Retrier   *round.Retrier
	Report    func(wire.Report)

	preparing [topology.MaxSlots]sched.Mutex
	measured  sharedMeasure
}

// nextCommit returns the time at which all of the member's owners commit what nothing waits for.
func (cfg *Config) nextCommit(now time.Time) time.Time {
	return round.Tick(now.Add(-cfg.Phase), cfg.Policy.CommitEvery).Add(cfg.Phase)
}

// alone runs a job while no other of the member's runs for this slot.
func (cfg *Config) alone(ctx context.Context, slot int, job func(context.Context) error) error {
	release, err := cfg.preparing[slot].Acquire(ctx, cfg.Retrier.Scheduler)
	if err != nil {
		return err
	}
	defer release()
	return job(ctx)
}

// Serve works on a shard until it is to move or ctx ends. It fails with ErrSealed once a sealed stream is committed to its end.
func (cfg *Config) Serve(ctx context.Context, session *task.Session, lease coordinator.Lease) error {
	backlog, err := cfg.readBacklog(ctx, session)
	if err != nil {
		return err
	}
	asked := session.FirstRequests() // they are for records that are older than any unread one
	if err := session.Topic.Run(ctx, asked); err != nil {
		return err
	}
	o := newOwner(ctx, cfg, session, lease, backlog, asked)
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
		return o.err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return errors.New("the last commit did not succeed within the grace period")
}

func (cfg *Config) readBacklog(ctx context.Context, s *task.Session) (b *engine.Backlog, err error) {
	b = &engine.Backlog{Budget: cfg.Policy.ParkedBytes, Unread: s.Unread, Deaths: s.Deaths, Timers: s.Timers, Now: s.Opened}
	for m, err := range s.Parked(ctx) {
		if err != nil {
			return b, err
		}
		b.Park(m)
	}
	if b.Parks() {
		b.Dropped, err = s.Dropped(ctx)
	}
	return b, err
}
