package owner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

type state int

const (
	running     state = iota
	halting           // has met something unreadable, and commits what came before it
	handingOver       // starts no call, and commits those that run
	finishing         // does the same at the end of a sealed stream
	ended
)

// An owner is the state machine of one session.
type owner struct {
	cfg     *Config
	lease   coordinator.Lease
	session *task.Session
	engine  engine.Engine
	stream  *follow.Subscription
	filter  engine.Filter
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
	requests    requests
	checkAt     time.Time
	explained   string
}

func newOwner(ctx context.Context, cfg *Config, session *task.Session, lease coordinator.Lease, b *engine.Backlog, asked *resp.Call) *owner {
	o := &owner{cfg: cfg, lease: lease, session: session, stopped: make(chan struct{}), ended: make(chan struct{})}
	o.alarm = alarm{next: wire.Never, skew: b.Now.Sub(cfg.Retrier.Scheduler.Now())}
	o.requests.given = map[wire.Ref]bool{}
	o.filter = engine.Filter{Group: session.Group.Name, After: session.Group.After(), Pending: cfg.Pending, Deleted: session.Deleted}
	if session.Indexed {
		o.alarm.next = 0
	}
	// What is restored may ask for a commit at once. The first turn has to wait until the owner is whole.
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handle = cfg.Commits.Add(o, &o.mu, o.lease.Pool)
	o.engine = cfg.Engines.New(ctx, engine.Host{
		Store: session.Task, Checkpoint: session.Checkpoint, OnStatus: o.onStatus, OnRoom: func() { o.stream.Resume() },
	})
	o.engine.Restore(b)
	o.takeRequests(asked)
	o.stream = cfg.Followers[session.Index].Follow(session.Stream().Reader(session.Checkpoint), o)
	o.stream.Resume()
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
	o.stream.Stop()
	o.engine.Close(cmp.Or(context.Cause(ctx), context.Canceled))
}

// HasRoom implements [follow.Sink].
func (o *owner) HasRoom() bool { return o.engine.HasRoom() }

// Push implements [follow.Sink].
func (o *owner) Push(entries []log.Entry) {
	chunks := make([]engine.Chunk, len(entries))
	for i, e := range entries {
		chunks[i] = engine.Chunk{Records: e.Records, Numbers: e.Numbers, Count: e.Count, First: e.First, Appended: e.Appended, Filter: o.filter, End: e.End, Lost: e.Lost}
	}
	o.engine.Push(chunks...)
}

// OnNews implements [follow.Sink].
func (o *owner) OnNews() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.checkAt = time.Time{}
	o.handle.Wake()
}

// End implements [follow.Sink].
func (o *owner) End(err error) {
	o.engine.CommitAtOnce()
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
	commitAt := o.advanceCommit(r, status)
	switch settled := status.Idle && o.commit.phase == collecting; {
	case o.state == running:
		return round.Earliest(commitAt, o.check(r), o.keepTime(r, status))
	case !settled || o.state == ended:
	case o.state == finishing:
		o.end(fault.ErrSealed)
	default:
		o.end(o.err)
	}
	return time.Time{}
}

// observe changes the state by what the engine and the log say.
func (o *owner) observe(status engine.Status) {
	switch failure := cmp.Or(status.Err, o.logEnd); {
	case failure == nil || o.state == ended:
	case errors.Is(failure, fault.ErrSealed):
		if status.Drained && o.state == running {
			o.enter(finishing)
		}
	case fault.Classify(failure) == fault.Corrupt:
		o.enter(halting)
		if o.state == finishing {
			o.state = handingOver
		}
		o.err = failure
	case o.state != handingOver: // a load that is cut short then is no failure
		o.end(failure)
	}
}

func (o *owner) succeeded(err error, now time.Time) bool {
	if err != nil && !o.cfg.Retrier.Again(&o.backoff, err, now) {
		o.end(err)
	}
	return err == nil
}

// explain tells status and the log why the shard is slow, or no longer is.
func (o *owner) explain(r *round.Round, reason string) {
	if reason == o.explained {
		return
	}
	if reason != "" && o.commit.waiting == "" {
		o.cfg.Retrier.Warn("shard has to wait", zap.Int("shard", o.lease.Number), zap.String("reason", reason))
	}
	call := o.session.Explain(o.lease.Token, reason)
	r.Send(call, func(now time.Time) {
		if err := call.Outcome(); err == nil || !o.cfg.Retrier.Again(&o.backoff, err, now) {
			o.explained = reason // if the lease is gone, a commit tells
		}
	})
}
