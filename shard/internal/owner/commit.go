package owner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/room"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

type phase int

const (
	collecting phase = iota // the engine works, and nothing is cut
	sending                 // until Redis has the changes, or refuses them for good
	waiting                 // for a job: one that readies outputs, or tells the user
)

// A commit is the changes that are on their way. There is one at a time, while the engine goes on.
type commit struct {
	phase   phase
	changes wire.Changes
	// due is when the changes are to be cut though nothing waits for them, if there are any.
	due time.Time
	// waiting is why the last attempt failed, and mended counts the attempts that were mended.
	waiting string
	mended  int
}

// advanceCommit takes the commit a step further, or begins one. It returns when one is to begin at the latest.
func (o *owner) advanceCommit(r *round.Round, status engine.Status) time.Time {
	c := &o.commit
	if c.phase == collecting && (status.CommitDue || o.state != running && status.Idle) {
		if c.due.IsZero() && !status.CommitNeeded {
			c.due = o.cfg.nextCommit(r.Now)
		}
		if r.Now.Before(c.due) && !status.CommitNeeded && o.state == running {
			return c.due
		}
		o.cut()
	}
	switch {
	case c.phase != sending:
	case !task.Ready(o.session.Group, &c.changes.Effects):
		o.prepare(func(ctx context.Context) error { return task.Prepare(ctx, o.session.Group, &c.changes.Effects) })
	default:
		call := r.Share(round.SharedKey{Purpose: "commit", Key: o.lease.Pool}, o.session.NewCommit, o.committed)
		o.session.AddCommit(call, &c.changes)
	}
	return time.Time{}
}

func (o *owner) cut() {
	changes, changed, err := o.engine.Cut()
	o.commit.due = time.Time{}
	if err != nil {
		o.end(err)
	} else if changed {
		o.commit.phase, o.commit.changes = sending, changes
	}
}

func (o *owner) committed(call *resp.Call, index int, now time.Time) {
	c := &o.commit
	switch err := task.CommitOutcome(call, index); {
	case err == nil:
		o.backoff = round.Backoff{}
		at := o.session.Committed(&c.changes, call)
		o.alarm.committed(c.changes.Timers, at, now)
		o.landed(at)
	case errors.Is(err, fault.ErrSpent) && c.changes.Divisible:
		o.cfg.Engines.BeFrugal()
		o.end(err)
	case room.Mendable(err):
		c.mended++
		hopeful := c.mended < 3 || !errors.Is(err, fault.ErrStale)
		o.prepare(func(ctx context.Context) error {
			if failure := cmp.Or(room.Mend(ctx, o.session.Slot, err), o.session.Group.Check()); failure != nil || hopeful {
				return failure
			}
			return err
		})
	default:
		o.commitFailed(err, now)
	}
}

func (o *owner) commitFailed(err error, now time.Time) {
	o.commit.waiting = err.Error()
	o.succeeded(fmt.Errorf("commit shard %d at epoch %d: %w", o.lease.Number, o.lease.Epoch, err), now)
}

// prepare has a job clear the commit's way. One owner at a time does so, and then has mostly done it for all.
func (o *owner) prepare(job func(context.Context) error) {
	var err error
	o.commit.phase = waiting
	o.handle.Start(func(ctx context.Context) { err = o.cfg.alone(ctx, o.session.Index, job) }, func(now time.Time) {
		o.commit.phase = sending
		if err != nil {
			o.commitFailed(err, now)
		}
		o.handle.Hurry()
	})
}

// landed tells the engine and the user. The next commit waits for the user, off the loop.
func (o *owner) landed(at time.Time) {
	c, changes := &o.commit, &o.commit.changes
	o.engine.Committed()
	o.requests.answered(changes.Answered)
	report := changes.Report(o.lease.Number, at)
	*c = commit{phase: waiting}
	o.handle.Start(func(context.Context) { o.cfg.Report(report) }, func(time.Time) { c.phase = collecting })
}
