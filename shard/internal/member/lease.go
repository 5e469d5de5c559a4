package member

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// finishedFor is how long an owner keeps a shard that it has finished, while others of its slot are not.
// A failover can take that back, so the lease then ends, and its next owner looks again.
const finishedFor = 5 * time.Second

// A work is that of one lease on a shard.
type work func(context.Context, task.Shard, coordinator.Lease) error

// share has the members on a roster share out the shards that are live for some groups, until ctx ends.
func (m *member) share(ctx context.Context, roster topology.Part, log *zap.Logger, groups func() []*topology.Group, do work) error {
	pools := func() (pools []coordinator.Pool, changed <-chan struct{}) {
		changed = m.topic.Changed()
		for _, run := range liveRuns(groups()) {
			pools = append(pools, run.Pool())
		}
		return pools, changed
	}
	return m.conn.Hold(ctx, m.group.Space(m.topic.Home()).Key(roster), pools, log, func(ctx context.Context, lease coordinator.Lease) error {
		for _, run := range liveRuns(groups()) {
			if run.LeasesKey() == lease.Pool {
				return m.afterLease(ctx, do(ctx, run.Shard(lease.Number), lease))
			}
		}
		return nil
	})
}

// liveRuns leaves out a slot until it has been read.
func liveRuns(groups []*topology.Group) (runs []task.Run) {
	for _, g := range groups {
		for _, k := range task.All(g) {
			if g.Check() == nil && k.WasRead() {
				runs = append(runs, k.Current())
			}
		}
	}
	return runs
}

// ownShards has the member take its share of the group's shards, until ctx ends.
func (m *member) ownShards(ctx context.Context, paused bool) error {
	own := func() []*topology.Group { return []*topology.Group{m.group} }
	return m.share(ctx, topology.Roster, m.cfg.Log, own, func(ctx context.Context, shard task.Shard, lease coordinator.Lease) error {
		m.cfg.OnLease(shard.Number, true)
		defer m.cfg.OnLease(shard.Number, false)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if shard.Number == 0 { // its lease brings the housekeeping, whatever becomes of the shard
			m.inBackground(func(context.Context) { m.keepHouse(ctx) })
		}
		if paused {
			m.cfg.Scheduler.Wait(lease.Handover, ctx.Done())
			return nil
		}
		if m.group.After() != (wire.ID{}) { // a rewind lowers that, and then takes the leases away
			if err := shard.Sync(ctx); err != nil {
				return err
			}
		}
		return m.inSession(ctx, shard, lease, func(session *task.Session) error { return m.owners.Serve(ctx, session, lease) })
	})
}

// inSession opens a shard for serve, and sees to what that ends with: a shard that is sealed is finished, and one that is corrupt halts.
func (m *member) inSession(ctx context.Context, shard task.Shard, lease coordinator.Lease, serve func(*task.Session) error) error {
	defer m.closeSession(ctx, shard, lease.Token)
	session, err := shard.Open(ctx, lease.Token)
	switch {
	case errors.Is(err, fault.ErrStale):
		return shard.Sync(ctx)
	case err == nil && session.Finished:
		err = fault.ErrSealed
	case err == nil:
		err = serve(session)
	}
	if errors.Is(err, fault.ErrSealed) {
		err = m.finish(ctx, session, lease)
	}
	if fault.Classify(err) == fault.Corrupt {
		err = m.halt(ctx, shard, lease, err)
	}
	return err
}

// closeSession tells later owners that this process has outlived its session, so
// that they suspect no record. While the lease is held, the next owner waits for that.
func (m *member) closeSession(ctx context.Context, shard task.Shard, token string) {
	closed := make(chan struct{})
	m.inBackground(func(ctx context.Context) {
		defer close(closed)
		_ = m.retrier.Do(ctx, func() error { return shard.Close(ctx, token) }) // at worst a death too many is counted
	})
	sched.Sleep(ctx, m.cfg.Scheduler, m.commitGrace(), closed)
}

func (m *member) finish(ctx context.Context, session *task.Session, lease coordinator.Lease) error {
	ctx, cancel := m.untilHandover(ctx, lease, 0)
	defer cancel()
	if !session.Finished {
		err := session.Finish(ctx, func(call func() error) error { return m.retrier.Do(ctx, call) })
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	sched.Sleep(ctx, m.cfg.Scheduler, finishedFor)
	return nil
}

// halt keeps a halted shard until it is to move, so that the others go on and
// nothing spins. A member that is to drain the group cannot, and ends.
func (m *member) halt(ctx context.Context, shard task.Shard, lease coordinator.Lease, cause error) error {
	m.cfg.Log.Error("shard is halted", zap.Int("shard", shard.Number), zap.Error(cause))
	if err := shard.Halt(ctx, lease.Token, cause.Error()); err != nil {
		return err
	}
	if m.cfg.Drain {
		return fmt.Errorf("shard %d is halted: %w", shard.Number, cause)
	}
	m.cfg.Scheduler.Wait(lease.Handover, ctx.Done())
	return nil
}

// untilHandover returns a context for what can be cut short, some time after the lease is to move.
func (m *member) untilHandover(ctx context.Context, lease coordinator.Lease, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	m.inBackground(func(context.Context) {
		m.cfg.Scheduler.Wait(lease.Handover, ctx.Done())
		sched.Sleep(ctx, m.cfg.Scheduler, grace)
		cancel()
	})
	return ctx, cancel
}

// afterLease decides whether the error that ended a lease ends the member too.
// If not, all that was in memory is dropped, and the next lease reloads it.
func (m *member) afterLease(ctx context.Context, err error) error {
	if fault.Classify(err) >= fault.Corrupt {
		return err
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, context.Canceled) {
		return nil
	}
	m.retrier.Note(err, m.cfg.Scheduler.Now())
	// What has become of a group that was deleted is for the watch to tell.
	if m.topic.Look(ctx, m.topic.Home()) == nil && m.group.Check() == nil {
		m.retrier.Warn("starting again from the last commit", zap.Error(err))
	}
	sched.Sleep(ctx, m.cfg.Scheduler, 40*time.Millisecond)
	return nil
}
