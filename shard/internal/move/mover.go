// Package move copies a log into a topic, exactly once: the plain stream for the router, and an outbox for EmitTo and Copy.
//
// The mover's mark in each slot of the destination is the position of the last record that went there, so none goes
// twice, and it can stop anywhere. Its checkpoint at the source says what may be trimmed, and has the marks as they
// then were. If it finds one lower, that slot has gone back, and it reads again from there.
//
// On one server, source and destination go back together, but the mover's memory does not. So there each side's
// script looks at a key of the other, the witness, until the server refuses that for being a Cluster after all.
package move

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// Commits are commitEvery apart, and at most maxSteps reads wait for one.
	commitEvery, maxSteps = 50 * time.Millisecond, 256
	// An idle mover checks that nothing has gone back after an eighth of the time that it has been idle, within these bounds.
	minCheck, maxCheck = time.Second, 8 * time.Second
	// LastCommit is how long a mover is given after a handover. Without that commit, what it has moved would count as lag.
	LastCommit = 250 * time.Millisecond
)

var errHandover = errors.New("the lease is to move")

// Config is what a member gives its movers.
type Config struct {
	// Client is one whose calls wait for no round.
	Client  resp.Client
	Linger  time.Duration
	Retrier *round.Retrier
	Report  func(wire.Report)
	// Background runs what may outlive a lease, but not the member.
	Background func(func(context.Context))

	// isCluster is set once the server has refused a witness.
	isCluster atomic.Bool
}

// A source is a log that is read a step at a time. Fetch, Put and Commit run side by side, each one call at a time.
type source[S any] interface {
	// Begin places it at its checkpoint, or lower if the marks that are found are behind those which it expects.
	// It returns why records may be lost or doubled, if there is cause.
	Begin(ctx context.Context, found log.Marks, highest wire.ID) (trouble string, err error)
	// Fetch waits for the next step.
	Fetch(ctx context.Context) (S, error)
	// Put gives the sender a step's records, and returns a position that none of them is past.
	Put(ctx context.Context, step S, to *produce.Sender, witnessed bool) (wire.ID, error)
	// Commit moves the checkpoint over some steps, and counts losses. It does nothing for steps that were read again.
	Commit(ctx context.Context, steps []S, c checkpoint) error
	// Check fails if the source has gone back.
	Check(ctx context.Context) error
	// Explain tells status why records wait, or that they no longer do.
	Explain(ctx context.Context, waiting error) error
}

// A checkpoint is what a commit says of the destination.
type checkpoint struct {
	marks log.Marks
	// expect adds to the commit's writes that it fails unless the destination has those.
	expect func(*resp.Call)
	lost   int
}

// A mover is one attempt. Reading, decoding, appending and committing overlap.
type mover[S any] struct {
	cfg       *Config
	source    source[S]
	to        *topology.Topic
	sender    *produce.Sender
	witnessed bool
	handover  <-chan struct{}

	fetched sched.Queue[fetched[S]]
	sent    sched.Queue[sent[S]]
}

type fetched[S any] struct {
	step S
	// end is set in place of a step when the source has no more.
	end error
}

type sent[S any] struct {
	fetched[S]
	last wire.ID
}

// run moves a source to a topic until ctx ends, it has to begin again, or it has committed what it had read by the handover.
// Beside says that they are on one server.
func run[S any](ctx context.Context, cfg *Config, from source[S], to *topology.Topic, beside bool, form produce.Config, handover <-chan struct{}) error {
	form.Patience, form.Retrier = produce.DefaultPatience, cfg.Retrier
	sender, err := produce.Resume(ctx, to, form)
	if err != nil {
		return destinationError{err}
	}
	defer cfg.Background(sender.Close)
	m := &mover[S]{cfg: cfg, source: from, to: to, sender: sender, handover: handover}
	m.witnessed = beside && !cfg.isCluster.Load() && to.Client.Master(to.Home().MetaKey()) == ""
	m.fetched.Limit, m.sent.Limit = 1, maxSteps

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err = m.begin(ctx); err == nil {
		cfg.Background(func(context.Context) { fail(m.fetchAll(ctx)) })
		cfg.Background(func(context.Context) { fail(m.putAll(ctx)) })
		cfg.Background(func(context.Context) { m.endAtHandover(ctx) })
		fail(m.commitAll(ctx))
		err = context.Cause(ctx)
	}
	if errors.Is(err, errHandover) {
		return nil
	}
	if m.witnessed && resp.Says(err, "CROSSSLOT") {
		cfg.isCluster.Store(true)
		return nil
	}
	return err
}

// A destinationError is a failure of the topic that the records are for, and not of their source.
type destinationError struct{ error }

func (e destinationError) Unwrap() error { return e.error }

func (m *mover[S]) begin(ctx context.Context) error {
	marks := m.sender.Status().Marks
	trouble, err := m.source.Begin(ctx, marks, m.sender.Highest())
	if err != nil || trouble == "" {
		return err
	}
	if err := m.commit(ctx, nil, marks, 1); err != nil {
		return err
	}
	m.cfg.Retrier.Log.Error("data was lost: "+trouble, zap.String("destination", m.to.Name))
	return nil
}

func (m *mover[S]) fetchAll(ctx context.Context) error {
	for {
		step, err := m.source.Fetch(ctx)
		// What came before the end of a source is moved first.
		if err != nil && !errors.Is(err, fault.ErrSealed) && fault.Classify(err) != fault.Corrupt {
			return err
		}
		if !m.fetched.Put(ctx, m.cfg.Retrier.Scheduler, fetched[S]{step, err}) || err != nil {
			m.cfg.Retrier.Scheduler.Wait(ctx.Done())
			return nil
		}
	}
}

// endAtHandover does not wait for a Fetch, which may block for long.
func (m *mover[S]) endAtHandover(ctx context.Context) {
	s := m.cfg.Retrier.Scheduler
	s.Wait(m.handover, ctx.Done())
	m.fetched.Put(ctx, s, fetched[S]{end: errHandover})
}

func (m *mover[S]) putAll(ctx context.Context) error {
	s := m.cfg.Retrier.Scheduler
	for next, ok := m.fetched.Take(ctx, s); ok; next, ok = m.fetched.Take(ctx, s) {
		for status := m.sender.Status(); !status.HasRoom && ctx.Err() == nil; status = m.sender.Status() {
			s.Wait(status.Changed, ctx.Done())
		}
		var last wire.ID
		if next.end == nil && ctx.Err() == nil {
			var err error
			if last, err = m.source.Put(ctx, next.step, m.sender, m.witnessed); err != nil {
				return err
			}
		}
		m.sent.Put(ctx, s, sent[S]{next, last})
	}
	return nil
}

// commitAll also tells of what the appends wait for, and checks on an idle source.
func (m *mover[S]) commitAll(ctx context.Context) error {
	s := m.cfg.Retrier.Scheduler
	var explained error
	for busy, checked := s.Now(), s.Now(); ctx.Err() == nil; {
		waiting, more := m.sent.Peek()
		status := m.sender.Status()
		stored := slices.IndexFunc(waiting, func(w sent[S]) bool { return w.end != nil || w.last.Compare(status.Unsent) >= 0 })
		if stored < 0 {
			stored = len(waiting)
		}
		var err error
		switch checkAt := checked.Add(min(max(checked.Sub(busy)/8, minCheck), maxCheck)); {
		case status.Err != nil:
			return senderFailure(status.Err)
		case stored > 0:
			err = m.commitSteps(ctx, waiting[:stored], status.Marks)
			sched.Sleep(ctx, s, max(commitEvery, m.cfg.Linger), m.handover)
			busy = s.Now()
		case len(waiting) > 0 && waiting[0].end != nil:
			return waiting[0].end
		case !sameReason(status.Waiting, explained):
			explained, err = status.Waiting, m.cfg.Retrier.Do(ctx, func() error { return m.source.Explain(ctx, status.Waiting) })
		case !s.Now().Before(checkAt):
			err, checked = m.cfg.Retrier.Do(ctx, func() error { return m.check(ctx, status.Marks) }), s.Now()
		case len(waiting) > 0:
			sched.Sleep(ctx, s, checkAt.Sub(s.Now()), status.Changed)
		default:
			sched.Sleep(ctx, s, checkAt.Sub(s.Now()), more)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sameReason(a, b error) bool {
	return a == nil && b == nil || a != nil && b != nil && a.Error() == b.Error()
}

// senderFailure tells a mark that has moved, which the next attempt follows, from a destination that fails.
func senderFailure(err error) error {
	if moved, ok := errors.AsType[fault.MovedError](err); ok {
		return moved
	} else if errors.Is(err, fault.ErrRewound) {
		return err
	}
	return destinationError{err}
}

func (m *mover[S]) commitSteps(ctx context.Context, stored []sent[S], marks log.Marks) error {
	steps := make([]S, len(stored))
	for i := range stored {
		steps[i] = stored[i].step
	}
	defer m.sent.Drop(len(stored))
	return m.commit(ctx, steps, marks, 0)
}

func (m *mover[S]) commit(ctx context.Context, steps []S, marks log.Marks, lost int) error {
	return m.source.Commit(ctx, steps, checkpoint{marks: marks, lost: lost, expect: func(c *resp.Call) {
		if m.witnessed {
			log.Expect(c, m.to, m.sender.Producer, marks)
		}
	}})
}

// check fails if either side has gone back from what was acknowledged, or if a former mover's append has landed since.
// It does not trust the witness, since only a call with that shows a Cluster behind a proxy, and an idle mover makes none.
func (m *mover[S]) check(ctx context.Context, acknowledged log.Marks) error {
	if err := m.source.Check(ctx); err != nil {
		return err
	}
	found, _, err := log.ReadMarks(ctx, m.to, m.sender.Producer)
	if err != nil {
		return nil // appends tell of a destination that is away
	}
	_, behind := found.Behind(acknowledged)
	if now := m.sender.Status(); behind || now.Unsent == wire.MaxID && slices.Equal(now.Marks, acknowledged) && !slices.Equal(found, acknowledged) {
		return fault.ErrRewound
	}
	return nil
}
