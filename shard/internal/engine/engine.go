// Package engine runs a handler over one lane's records, in order per key, and
// collects what is to be committed. It does no I/O but through its Store.
//
// Records come in through Feed. Workers take them in order; a record whose key
// is running or failing is parked behind it, and the workers go on. Cut can be
// called at any moment, because each record that was taken is then either
// finished or parked, and handlers only ever change a copy of a state.
package engine

import (
	"cmp"
	"context"
	"iter"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Config is what all engines of one member have in common.
type Config[S any] struct {
	Handler func(context.Context, *Call, *S) error
	Codec   *Codec[S]
	Policy
	Shared *Shared
}

// Policy holds the limits that a user chooses. All must be set.
type Policy struct {
	Concurrency int
	Timeout     time.Duration
	// A record is dead after Attempts failures. Then it is skipped, or else held.
	Attempts               int
	Skip                   bool
	MinBackoff, MaxBackoff time.Duration
	// Window is how long an idempotency key is remembered, in record time.
	Window      time.Duration
	ParkedBytes int
	// CacheBytes is divided among the engines that have one Shared.
	CacheBytes int
	// Timed makes the engine fill in the Calls and Arrivals of its changes.
	Timed bool
}

// DefaultPolicy is what package shard documents.
var DefaultPolicy = Policy{
	Concurrency: 1, Timeout: 30 * time.Second,
	Attempts: 5, MinBackoff: 250 * time.Millisecond, MaxBackoff: 30 * time.Second,
	Window: time.Hour, ParkedBytes: 16 << 20, CacheBytes: 32 << 20,
}

// Backoff returns the pause after so many failed attempts.
func (p Policy) Backoff(attempts int) time.Duration {
	pause := p.MinBackoff
	for ; attempts > 1 && pause < p.MaxBackoff; attempts-- {
		pause *= 2
	}
	return min(pause, p.MaxBackoff)
}

// Shared is the little that a member's engines know of each other.
type Shared struct {
	engines atomic.Int64
	strays  strays
}

// A Store has what was committed before.
type Store interface {
	// States returns each key's stored state, or "".
	States(ctx context.Context, keys []string) ([]string, error)
	// Seen returns when each member was first seen, or the zero time.
	Seen(ctx context.Context, members []string) ([]time.Time, error)
	// Rows yields a span's rows in the order of their names.
	Rows(ctx context.Context, span wire.Span) iter.Seq2[wire.Row, error]
}

// An Engine serves one lane until it is closed. Its methods are safe for
// concurrent use, but Cut and Committed must alternate.
type Engine[S any] struct {
	Config[S]
	store  Store
	ctx    context.Context // of the handlers
	cancel context.CancelCauseFunc
	shut   func() // is Close
	ripe   chan struct{}

	// feeding guards the cache and the sightings, and is taken before mu.
	feeding   sync.Mutex
	cells     map[string]*cell[S]
	sightings map[string]sighting

	mu      sync.Mutex
	changed sync.Cond // there is room, a commit has landed, or a worker has left
	stopped bool
	closed  bool
	cached  int // bytes

	feed       []*batch[S]
	fed, taken uint64 // records

	parking[S]
	crew[S]
	ledger[S]
}

// New returns an engine that starts at a checkpoint. Cancelling ctx closes it.
func New[S any](ctx context.Context, cfg Config[S], store Store, at wire.Position) *Engine[S] {
	e := &Engine[S]{Config: cfg, store: store, ripe: make(chan struct{}, 1)}
	e.changed.L = &e.mu
	e.cells, e.sightings = map[string]*cell[S]{}, map[string]sighting{}
	e.held, e.workers = map[wire.ID]*parked[S]{}, map[*worker[S]]struct{}{}
	e.next.Checkpoint = at
	e.Shared.engines.Add(1)

	// The engine closes before its handlers hear of it, so that a call which
	// gives up for that reason is not taken for a failure.
	e.ctx, e.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	closeNow := func() { e.close(cmp.Or(context.Cause(ctx), context.Canceled)) }
	unhook := context.AfterFunc(ctx, closeNow)
	e.shut = func() { unhook(); closeNow() }
	return e
}

// Ripe signals when it is time for a Cut.
func (e *Engine[S]) Ripe() <-chan struct{} { return e.ripe }

func (e *Engine[S]) ripen() {
	select {
	case e.ripe <- struct{}{}:
	default:
	}
}

// Stop lets the running calls end and starts no more.
func (e *Engine[S]) Stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopped = true
	e.changed.Broadcast()
	e.ripen()
}

// Exhaust waits until every record that was fed is finished, running or parked.
// It reports false if the engine stops first.
func (e *Engine[S]) Exhaust() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.feed) > 0 && !e.stopped {
		e.changed.Wait()
	}
	return len(e.feed) == 0
}

// Idle reports whether no call is running whose result still counts, and none
// is about to. If the engine has also stopped, the next Cut is its last.
func (e *Engine[S]) Idle() (idle, stopped bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.workers) == 0 && (e.stopped || !e.full()), e.stopped
}

// Close cancels the running calls and does not wait for them. Their records
// are parked in a later Cut.
func (e *Engine[S]) Close() { e.shut() }

func (e *Engine[S]) close(cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return
	}
	e.stopped, e.closed = true, true
	e.cancel(cause)
	for w := range e.workers {
		e.abandon(w, cause)
	}
	e.Shared.engines.Add(-1)
	e.ripen()
	e.changed.Broadcast()
}

// Once runs one batch on an engine of its own, and returns the changes of the
// records that it got through. It starts no call after limit has passed, and
// ends those that run when ctx is cancelled. Each record has one attempt, and
// is dead if that fails.
func Once[S any](ctx context.Context, cfg Config[S], store Store, b Batch, limit time.Duration) (wire.Changes, error) {
	cfg.Attempts, cfg.Skip, cfg.ParkedBytes = 1, true, math.MaxInt
	e := New(ctx, cfg, store, wire.Position{})
	defer e.Close()
	e.whole = true
	if err := e.Feed(ctx, b); err != nil {
		return wire.Changes{}, err
	}
	defer time.AfterFunc(limit, e.Stop).Stop()
	e.mu.Lock()
	for len(e.workers) > 0 {
		e.changed.Wait()
	}
	e.mu.Unlock()
	changes, _, err := e.Cut()
	return changes, err
}
