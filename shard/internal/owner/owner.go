package owner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// inboxEvery is how often an owner looks for an operator's requests, and checks that Redis still has its last commit.
const inboxEvery = time.Second

type state int

const (
	running     state = iota
	halting           // has met something unreadable, and commits what came before it
	handingOver       // starts no call, and commits those that run
	finishing         // does the same at the end of a sealed log, and then finishes the task
	ended
)

// An owner is the state machine of one session.
type owner struct {
	cfg     *Config
	lease   Lease
	group   *store.Group
	session *store.Session
	engine  engine.Engine
	log     *follow.Subscription
	handle  *round.Handle
	// stopped is closed when no further call is to start, and ended once err is set.
	stopped, ended chan struct{}

	mu    sync.Mutex
	state state
	err   error
	// logEnd is why the log has no more to give, if it has not.
	logEnd  error
	backoff round.Backoff

	commit      commit
	watermarker watermarker
	alarm       alarm
	// asked is the last request that the engine was given.
	asked     wire.ID
	inboxAt   time.Time
	explained string
}

func newOwner(ctx context.Context, cfg *Config, group *store.Group, session *store.Session, lease Lease, b engine.Backlog) *owner {
	o := &owner{cfg: cfg, lease: lease, group: group, session: session, stopped: make(chan struct{}), ended: make(chan struct{})}
	o.alarm = alarm{next: wire.Never, skew: b.Now.Sub(cfg.Retrier.Scheduler.Now())}
	if b.Timers > 0 {
		o.alarm.next = 0
	}
	// What is restored may ask for a commit at once. The first turn has to wait until the owner is whole.
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handle = cfg.Commits.Add(o, &o.mu, session.Key())
	o.engine = cfg.Engines.New(ctx, engine.Host{
		Store: session.Task, Checkpoint: session.Checkpoint, OnStatus: o.onStatus, OnRoom: func() { o.log.Resume() },
	})
	o.engine.Restore(b)
	o.log = cfg.Logs.Follow(session.Log().Reader(session.Checkpoint, group.Name), o)
	o.log.Resume()
	o.handle.Wake()
	return o
}

func (o *owner) onStatus(urgent bool) {
	if urgent {
		o.handle.Hurry()
	} else {
		o.handle.Wake()
	}
}

func (o *owner) close(ctx context.Context) {
	o.handle.Stop()
	o.log.Stop()
	o.engine.Close(cmp.Or(context.Cause(ctx), context.Canceled))
}

// HasRoom implements [follow.Sink].
func (o *owner) HasRoom() bool { return o.engine.HasRoom() }

// Push implements [follow.Sink].
func (o *owner) Push(entries []store.Entry) {
	filter := engine.Filter{Group: o.group.Name, After: o.group.After, Deleted: o.session.Deleted}
	chunks := make([]engine.Chunk, len(entries))
	for i, e := range entries {
		chunks[i] = engine.Chunk{Records: e.Records, Count: e.Count, First: e.First, Appended: e.Appended, Filter: filter, End: e.End, Lost: e.Lost}
	}
	o.engine.Push(chunks...)
}

// End implements [follow.Sink].
func (o *owner) End(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.logEnd = err
	o.handle.Hurry()
}

func (o *owner) handOver() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.enter(handingOver)
}

// enter moves on to a later state.
func (o *owner) enter(next state) {
	if o.state < handingOver && next >= handingOver {
		o.engine.Stop()
		close(o.stopped)
	}
	o.state = max(o.state, next)
}

func (o *owner) end(err error) {
	if o.state != ended {
		o.enter(ended)
		o.err = err
		close(o.ended)
	}
}

// Next implements [round.Machine].
func (o *owner) Next(r *round.Round) time.Time {
	status := o.engine.Status()
	o.observe(status)
	if o.state == ended {
		return time.Time{}
	}
	if r.Now.Before(o.backoff.Until) {
		return o.backoff.Until
	}
	o.explain(r, cmp.Or(o.commit.waiting, status.Waiting))
	o.advanceCommit(r, status.CommitDue || o.state != running && status.Idle)
	switch settled := status.Idle && o.commit.phase == collecting; {
	case o.state == running:
		return round.Earliest(o.readInbox(r), o.keepTime(r, status))
	case !settled || o.state == ended:
	case o.state == finishing:
		o.finish(r)
	default:
		o.end(o.err)
	}
	return time.Time{}
}

// observe changes the state by what the engine and the log say.
func (o *owner) observe(status engine.Status) {
	switch failure := cmp.Or(status.Err, o.logEnd); {
	case failure == nil || o.state == ended:
	case errors.Is(failure, store.ErrSealed):
		if status.Drained && o.state == running {
			o.enter(finishing)
		}
	case store.Classify(failure) == store.Corrupt:
		o.enter(halting)
		if o.state == finishing {
			o.state = handingOver
		}
		o.err = failure
	case o.state != handingOver: // a load that is cut short then is no failure
		o.end(failure)
	}
}

// send calls done if a call succeeds. If not, the owner backs off or ends.
func (o *owner) send(r *round.Round, call *store.Call, done func()) {
	r.Send(call, func(now time.Time) {
		if o.succeeded(call.Outcome(), now) {
			done()
		}
	})
}

func (o *owner) succeeded(err error, now time.Time) bool {
	if err != nil && !o.cfg.Retrier.Again(&o.backoff, err, now) {
		o.end(err)
	}
	return err == nil
}

func (o *owner) readInbox(r *round.Round) time.Time {
	if r.Now.Before(o.inboxAt) {
		return o.inboxAt
	}
	if o.commit.phase != sending {
		receipt := o.session.Verify()
		r.Send(receipt, func(now time.Time) { o.succeeded(o.session.Verified(receipt), now) })
	}
	if o.alarm.next != wire.Never { // Redis's clock may jump, as at a failover
		clock := o.session.Clock()
		r.Send(clock, func(now time.Time) {
			if clock.Err == nil {
				o.alarm.skew = clock.Time().Sub(now)
			}
		})
	}
	call := o.session.Inbox()
	o.send(r, call, func() {
		requests, err := store.Requests(call)
		if err != nil {
			o.logEnd = err
		}
		// Those that the engine has are removed by a commit to come.
		requests = slices.DeleteFunc(requests, func(q wire.Request) bool { return q.Entry.Compare(o.asked) <= 0 })
		if len(requests) > 0 {
			o.asked = requests[len(requests)-1].Entry
			o.engine.Answer(requests...)
		}
	})
	o.inboxAt = round.Tick(r.Now, inboxEvery)
	return time.Time{}
}

// finish ends a task whose records are all committed, once no request waits.
func (o *owner) finish(r *round.Round) {
	if o.inboxAt.IsZero() {
		o.readInbox(r)
		return
	}
	call := o.session.Finish()
	r.Send(call, func(now time.Time) {
		if err := call.Outcome(); errors.Is(err, store.ErrResharding) {
			o.inboxAt = time.Time{}
		} else if o.succeeded(err, now) {
			o.session.Finished = true
			o.end(nil)
		}
	})
}

// explain tells status and the log why the shard is slow, or no longer is.
func (o *owner) explain(r *round.Round, reason string) {
	if reason == o.explained {
		return
	}
	if reason != "" && o.commit.waiting == "" {
		o.cfg.Retrier.Warn("shard has to wait", zap.Int("shard", o.lease.Shard), zap.String("reason", reason))
	}
	call := o.session.Explain(o.lease.Token, reason)
	r.Send(call, func(now time.Time) {
		if err := call.Outcome(); err == nil || !o.cfg.Retrier.Again(&o.backoff, err, now) {
			o.explained = reason // if the lease is gone, a commit tells
		}
	})
}
