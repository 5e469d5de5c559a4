package shard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// After so many takeovers without progress, a record is suspected of killing its owners.
	suspicious = 3
	// inboxEvery is how often an owner looks for an operator's requests.
	inboxEvery = time.Second
)

// ownShards serves the shards that come to the member, until ctx ends.
func ownShards[S any](ctx context.Context, t *term, engines engine.Config[S]) error {
	cfg := coordinator.Config{Roster: t.group.Roster(), Leases: t.group.Leases(), Name: t.name, TTL: t.lease, Logger: t.log}
	return coordinator.Run(ctx, t.topic.Client(), cfg, func(ctx context.Context, lease coordinator.Lease) error {
		t.onLease(lease.Shard, true)
		defer t.onLease(lease.Shard, false)
		o := &owner[S]{term: t, lease: lease, lane: t.group.Lane(lease.Shard), exhausted: make(chan struct{})}
		if t.group.Paused {
			o.untilHandover(ctx, func(ctx context.Context) { <-ctx.Done() })
			return nil
		}
		err := o.serve(ctx, engines)
		if err == nil && o.tenure.Finished {
			o.untilHandover(ctx, func(ctx context.Context) { err = o.cross(ctx) })
		}
		if halts(err) {
			return o.standStill(ctx, err)
		}
		return t.afterLease(ctx, err)
	})
}

// afterLease decides whether the error that ended a lease ends the member too.
// If not, all that was in memory is dropped, and the next lease reloads it.
func (m *member) afterLease(ctx context.Context, err error) error {
	if store.Fatal(err) {
		return err
	}
	if err != nil && ctx.Err() == nil {
		m.trouble.report(m.log, "starting again from the last commit", err)
		sleep(ctx, backoff(3))
	}
	return nil
}

// An owner serves one shard under one lease. One goroutine reads, the engine's
// workers handle, and the caller of serve commits.
type owner[S any] struct {
	*term
	lease  coordinator.Lease
	lane   store.Lane
	tenure *store.Tenure
	engine *engine.Engine[S]
	// answered are the inbox's entries that the next commit removes.
	answered []string
	// exhausted is closed when the engine has taken the last record of a sealed log.
	exhausted chan struct{}
}

func (o *owner[S]) serve(ctx context.Context, engines engine.Config[S]) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if o.tenure, err = o.lane.Open(ctx, o.lease.Token, o.Window); err != nil || o.tenure.Finished {
		return err
	}
	o.engine = engine.New(ctx, engines, o.lane, o.tenure.Checkpoint)
	defer o.acquit(context.WithoutCancel(ctx))
	defer o.engine.Close()
	if err := o.restore(ctx); err != nil {
		return err
	}

	unreadable := make(chan error, 1)
	o.background.Go(func() { unreadable <- o.read(ctx) })
	o.background.Go(func() { o.handOver(ctx, cancel) })
	if o.lease.Shard == 0 {
		o.background.Go(func() { cancel(o.trim(ctx)) })
	}
	if err := o.commitAll(ctx, unreadable); err != nil {
		return err
	}
	select {
	case <-o.exhausted:
		return o.finish(ctx)
	default:
		return nil
	}
}

func (o *owner[S]) restore(ctx context.Context) error {
	var letters []wire.Letter
	for l, err := range o.lane.Parked(ctx) {
		if err != nil {
			return err
		}
		letters = append(letters, l)
	}
	dropped, err := o.lane.Dropped(ctx)
	if err != nil {
		return err
	}
	return o.engine.Restore(ctx, letters, dropped, o.tenure.Opens >= suspicious)
}

// acquit asks the next owner not to hold a record whose trial this process has
// outlived. Else leases that keep lapsing would stop a healthy key for good.
func (o *owner[S]) acquit(ctx context.Context) {
	for _, id := range o.engine.OnTrial() {
		accused := store.DeadLetter{Letter: wire.Letter{ID: id, Held: true}, Lane: o.lane}
		o.background.Go(func() {
			_ = o.persist(ctx, func() error { return accused.Retry(ctx) }) // it tries until the member hangs up
		})
	}
}

// read feeds the engine until that stops, when it returns context.Canceled.
func (o *owner[S]) read(ctx context.Context) error {
	reader := o.lane.Reader(o.tenure.Checkpoint)
	for ctx.Err() == nil {
		var entries []store.Entry
		readErr := o.persist(ctx, func() (err error) {
			entries, err = reader.Read(ctx)
			return err
		})
		batches := make([]engine.Batch, len(entries))
		for i, e := range entries {
			batches[i] = engine.Batch{
				Records: e.Records, Count: e.Count, First: e.First, Appended: e.Appended,
				Ignore: o.group.After, Group: o.group.Name, End: e.End, Lost: e.Lost,
			}
		}
		if err := o.engine.Feed(ctx, batches...); err != nil {
			return err
		}
		if errors.Is(readErr, store.ErrSealed) {
			if o.engine.Exhaust() {
				close(o.exhausted)
			}
			break
		}
		if readErr != nil {
			return readErr
		}
	}
	return context.Canceled
}

// handOver winds the work down when the shard is to move: first no new calls,
// then none at all, and in the end not even a commit.
func (o *owner[S]) handOver(ctx context.Context, giveUp context.CancelCauseFunc) {
	select {
	case <-ctx.Done():
		return
	case <-o.lease.Handover:
	case <-o.exhausted:
	}
	o.engine.Stop()
	if sleep(ctx, o.callGrace()) {
		o.engine.Close()
	}
	if sleep(ctx, o.grace/8) {
		giveUp(errors.New("the last commit did not succeed within the grace period"))
	}
}

// commitAll commits until the engine has stopped, or has run dry behind
// something unreadable.
func (o *owner[S]) commitAll(ctx context.Context, unreadable <-chan error) error {
	inbox := time.NewTimer(0)
	defer inbox.Stop()
	var halt error
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-unreadable:
			if halts(err) {
				halt = err
			} else if !errors.Is(err, context.Canceled) {
				return err
			}
		case <-inbox.C:
			if err := o.takeRequests(ctx); err != nil {
				return err
			}
			if inbox.Reset(inboxEvery); len(o.answered) > 0 {
				inbox.Reset(0)
			}
		case <-o.engine.Ripe():
		}
		idle, stopped := o.engine.Idle()
		if err := o.commit(ctx); err != nil {
			return err
		}
		if idle && (stopped || halt != nil) {
			return halt
		}
	}
}

func (o *owner[S]) takeRequests(ctx context.Context) error {
	var requests []store.Request
	err := o.persist(ctx, func() (err error) {
		requests, err = o.lane.Requests(ctx)
		return err
	})
	for _, r := range requests {
		if r.Action != store.Revive {
			o.engine.Release(r.Letter.ID, r.Action == store.Drop)
		} else if err := o.engine.Revive(ctx, r.Letter); err != nil {
			return err
		}
		o.answered = append(o.answered, r.Entry)
	}
	return err
}

func (o *owner[S]) commit(ctx context.Context) error {
	changes, ok, err := o.engine.Cut()
	if !ok {
		return err
	}
	if err := o.persist(ctx, func() error { return o.tenure.Commit(ctx, &changes, o.answered) }); err != nil {
		return fmt.Errorf("commit shard %d at epoch %d: %w", o.lease.Shard, o.lease.Epoch, err)
	}
	o.engine.Committed()
	o.answered = nil
	if changes.Lost > 0 {
		o.reportLoss(int64(changes.Lost), fmt.Sprint("shard ", o.lease.Shard))
	}
	o.mourn(changes.Held)
	o.mourn(changes.Dead)
	o.observe(Commit{
		Shard: o.lease.Shard, Last: o.lane.RecordID(changes.Checkpoint.Count), Handled: changes.Handled,
		Duplicates: len(changes.Repeats), Lost: int(changes.Lost), Dead: len(changes.Held) + len(changes.Dead),
	}, changes.Activity, o.tenure.Committed)
	return nil
}

// standStill keeps a halted shard until it is to move, so that the others go on
// and nothing spins. A member that is to drain the group cannot, and ends.
func (o *owner[S]) standStill(ctx context.Context, cause error) error {
	o.log.Error("shard is halted", zap.Int("shard", o.lease.Shard), zap.Error(cause))
	if err := o.lane.Halt(ctx, cause.Error()); err != nil {
		return o.afterLease(ctx, err)
	}
	if o.drain {
		return fmt.Errorf("shard %d is halted: %w", o.lease.Shard, cause)
	}
	o.untilHandover(ctx, func(ctx context.Context) { <-ctx.Done() })
	return nil
}

// untilHandover runs something that can be cut short when the shard is to move.
func (o *owner[S]) untilHandover(ctx context.Context, run func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	o.background.Go(func() {
		select {
		case <-o.lease.Handover:
			cancel()
		case <-ctx.Done():
		}
	})
	run(ctx)
}
