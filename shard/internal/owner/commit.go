package owner

import (
	"context"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

type phase int

const (
	collecting phase = iota // the engine works, and nothing is cut
	sending                 // until Redis has the changes, or refuses them for good
	waiting                 // for a job: one that opens outputs, or tells the user
)

// A commit is the changes that are on their way. There is one at a time, while the engine goes on.
type commit struct {
	phase   phase
	changes wire.Changes
	// waiting is why the last attempt failed.
	waiting string
}

// advanceCommit takes the commit a step further, or begins one if that is due.
func (o *owner) advanceCommit(r *round.Round, due bool) {
	c := &o.commit
	if c.phase == collecting && due {
		changes, changed, err := o.engine.Cut()
		if err != nil {
			o.end(err)
		} else if changed {
			c.phase, c.changes = sending, changes
		}
	}
	switch {
	case c.phase != sending:
		return
	case !o.group.Ready(&c.changes.Effects):
		o.prepare(r)
		return
	}
	call := o.session.Commit(&c.changes, o.cfg.Window, r.Now)
	r.Send(call, func(now time.Time) {
		if err := call.Outcome(); err != nil {
			c.waiting = err.Error()
			if call.Err == nil {
				o.explained = c.waiting // the script has
			}
			o.succeeded(fmt.Errorf("commit shard %d at epoch %d: %w", o.lease.Shard, o.lease.Epoch, err), now)
			return
		}
		o.backoff, c.waiting = round.Backoff{}, ""
		at := o.session.Committed(&c.changes, call)
		o.alarm.committed(c.changes.Timers, at, now)
		o.landed(at)
	})
}

func (o *owner) prepare(r *round.Round) {
	c := &o.commit
	var err error
	c.phase = waiting
	r.Start(func(ctx context.Context) {
		var release func()
		if release, err = o.cfg.opening.Acquire(ctx, o.cfg.Retrier.Scheduler); err == nil {
			defer release()
			err = o.group.Prepare(ctx, &c.changes.Effects)
		}
	}, func(now time.Time) {
		c.phase = sending
		o.succeeded(err, now)
		o.handle.Hurry()
	})
}

// landed tells the engine and the user. The next commit waits for the user, off the loop.
func (o *owner) landed(at time.Time) {
	c, changes := &o.commit, &o.commit.changes
	o.engine.Committed()
	if len(changes.Answered) > 0 {
		o.inboxAt = time.Time{} // it may have more
	}
	report := changes.Report(o.lease.Shard, o.session.Log().RecordID(changes.Checkpoint.Count), at)
	*c = commit{phase: waiting}
	o.handle.Start(func(context.Context) { o.cfg.Report(report) }, func(time.Time) { c.phase = collecting })
}
