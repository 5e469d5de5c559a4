package member

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/owner"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// own is the work of one lease. Shard 0's brings the housekeeping, whatever becomes of the shard.
func (a *assignment) own(ctx context.Context, lease owner.Lease) error {
	m := a.member
	m.cfg.OnLease(lease.Shard, true)
	defer m.cfg.OnLease(lease.Shard, false)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if lease.Shard == 0 {
		m.inBackground(func(context.Context) { cancel(m.keepHouse(ctx)) })
	}
	err := a.serve(ctx, lease)
	if store.Classify(err) == store.Corrupt {
		if err = a.halt(ctx, lease, err); store.Classify(err) == store.Corrupt {
			return err
		}
	}
	if cause := context.Cause(ctx); store.Classify(cause) == store.Fatal {
		return cause
	}
	return m.afterLease(ctx, err)
}

func (a *assignment) serve(ctx context.Context, lease owner.Lease) error {
	m := a.member
	if a.group.Paused {
		m.cfg.Scheduler.Wait(lease.Handover, ctx.Done())
		return nil
	}
	g := a.group
	if g.After != (wire.ID{}) { // a rewind lowers that, and then takes the leases away
		now, err := a.look(ctx)
		if err != nil {
			return err
		}
		g = g.In(g.Topic)
		g.After = now.After
	}
	if finished, err := m.serveShard(ctx, g, lease); !finished {
		return err
	}

	// The shard is sealed. The last owner to copy one to the new shards moves the group there.
	ctx, cancel := m.untilHandover(ctx, lease)
	defer cancel()
	err := m.retrier.Do(ctx, func() error { return a.group.Task(lease.Shard).Copy(ctx) })
	if err == nil || errors.Is(err, store.ErrFenced) { // a copy is refused if the group has moved already
		a.copiedShards(1)
		defer a.copiedShards(-1)
		// A failover can take the copy back, so the lease ends after a while, and its next owner looks again.
		sched.Sleep(ctx, m.cfg.Scheduler, copiedFor)
		return nil
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// halt keeps a halted shard until it is to move, so that the others go on and
// nothing spins. A member that is to drain the group cannot, and ends.
func (a *assignment) halt(ctx context.Context, lease owner.Lease, cause error) error {
	m := a.member
	m.cfg.Log.Error("shard is halted", zap.Int("shard", lease.Shard), zap.Error(cause))
	if err := a.group.Task(lease.Shard).Halt(ctx, lease.Token, cause.Error()); err != nil {
		return err
	}
	if m.cfg.Drain {
		return fmt.Errorf("shard %d is halted: %w", lease.Shard, cause)
	}
	m.cfg.Scheduler.Wait(lease.Handover, ctx.Done())
	return nil
}

// untilHandover returns a context for what can be cut short when the lease is to move.
func (m *member) untilHandover(ctx context.Context, lease owner.Lease) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	m.inBackground(func(context.Context) {
		m.cfg.Scheduler.Wait(lease.Handover, ctx.Done())
		cancel()
	})
	return ctx, cancel
}

// afterLease decides whether the error that ended a lease ends the member too.
// If not, all that was in memory is dropped, and the next lease reloads it.
func (m *member) afterLease(ctx context.Context, err error) error {
	if store.Classify(err) == store.Fatal {
		return err
	}
	if err != nil && ctx.Err() == nil {
		m.retrier.Warn("starting again from the last commit", zap.Error(err))
		sched.Sleep(ctx, m.cfg.Scheduler, 40*time.Millisecond)
	}
	return nil
}
