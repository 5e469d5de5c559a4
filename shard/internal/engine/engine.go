// Package engine runs a handler over one shard's records, in order per key, and
// collects what is to be committed. It does no I/O but through its Store.
//
// Records come in through Push. The loader fetches their keys' states, and
// workers take them in order, a batch at a time; a record whose key is running or
// failing is parked behind it, and the workers go on. Cut can be called at any moment,
// because each record that was taken is then either finished or parked, and handlers
// only ever change a copy of a state.
package engine

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// An Engine serves one shard until it is closed. Its methods never wait and are
// safe for concurrent use, but Cut and Committed must alternate.
type Engine interface {
	// Restore takes over from the shard's earlier owners. It comes before all else.
	Restore(*Backlog)
	// Push queues records. Its caller asks HasRoom before it fetches them.
	Push(...Chunk)
	HasRoom() bool
	// Answer carries out an operator's requests. A later Cut lists them.
	Answer(...wire.Request)
	// SetWatermark enters a watermark, which Redis's clock read now after.
	SetWatermark(watermark wire.Watermark, now time.Time)
	// Wake fires the timers of some keys, as far as they are due. If there are more
	// such keys, the next Wake waits for a commit, or it would get these again.
	Wake(keys []string, more bool)

	Status() Status
	// Cut returns what has happened since the last Cut, or false if nothing has.
	// Unless that is then committed, the engine must be closed.
	Cut() (wire.Changes, bool, error)
	// Committed says that the last Cut is in the Store.
	Committed()

	// CommitAtOnce makes every commit from now on a needed one.
	CommitAtOnce()
	// Stop lets the running calls end, and starts no more.
	Stop()
	// Close cancels the running calls too. Their records are parked in a later Cut.
	Close(cause error)
}

// Status is what an engine's owner decides by.
type Status struct {
	// CommitDue is set when there is something for a Cut, and CommitNeeded if something waits for that.
	CommitDue, CommitNeeded bool
	// Idle is set if no call runs whose result still counts, and none is about to.
	Idle bool
	// Drained is set if every record that was pushed is finished, running or parked.
	Drained bool
	// Awaited is the last plain entry that a record waits for, or zero.
	Awaited wire.ID
	// Every record that was stored before Horizon has been taken, so timers up to it are due.
	Horizon wire.Micros
	// WantsWatermark is set if records wait for a watermark, and HasWatermark while the checkpoint has far to go to the last.
	WantsWatermark, HasWatermark bool
	// Waking is set until the next Wake may come, which may have Wakeable keys.
	Waking   bool
	Wakeable int
	// Waiting says why records are handled slowly, or not at all.
	Waiting string
	// Err is why nothing more can be loaded.
	Err error
}

// A Host is what an engine needs from its owner. The functions must not call the engine.
type Host struct {
	Store
	Checkpoint wire.Position
	// OnStatus is called when a commit has become due or is needed, urgently if calls wait for it.
	OnStatus func(urgent bool)
	// OnRoom is called when HasRoom has become true.
	OnRoom func()
}

// A Store has what was committed before.
type Store interface {
	// Load returns each key's stored state and timers, or "", as far as they are asked for. Unless
	// limit is 0, several states end before so many bytes.
	Load(ctx context.Context, keys []string, withStates, withTimers bool, limit int) (states, timers []string, err error)
	// LoadParked returns the messages of each span, in the order of their IDs.
	LoadParked(ctx context.Context, spans []wire.ParkedSpan) ([][]wire.Message, error)
	// Seen returns when each member was first seen, or the zero time.
	Seen(ctx context.Context, members []string) ([]time.Time, error)
	// ReadRows answers all reads, in one round trip.
	ReadRows(ctx context.Context, reads []wire.Read) ([][]wire.Row, error)
}

// A Factory makes engines for a handler whose state's type it hides.
type Factory interface {
	// New returns an engine whose handlers get the values of ctx.
	New(ctx context.Context, host Host) Engine
	// Once runs one chunk on an engine of its own, and returns the changes of the
	// records that it got through. It starts no call after limit has passed, and
	// ends those that run when ctx is cancelled. Each record has one attempt, and
	// is dead if that fails.
	Once(ctx context.Context, store Store, chunk Chunk, limit time.Duration) (wire.Changes, error)
	// BeFrugal has the engines make smaller batches and commits from now on.
	BeFrugal()
}

// Config is the Factory of one member.
type Config[S any] struct {
	Topic, Group string
	Handler      Handler[S]
	// Batched is set unless the handler is Single. Then a time-out is no record's fault.
	Batched   bool
	Codec     *Codec[S]
	Policy    Policy
	Scheduler sched.Scheduler
	// Alone admits one suspect call at a time. All members of a process share it.
	Alone *sched.Mutex

	engines atomic.Int64
	// finished counts the keys that paced batches have.
	finished atomic.Int64
	// batches has those that no worker uses.
	batches sync.Pool
	barred  barredKeys
	sizes   sizes
	// batchFailures is how many batches in a row had failed when Once last returned.
	batchFailures atomic.Int64
}

type engine[S any] struct {
	cfg    *Config[S]
	policy Policy
	host   Host
	ctx    context.Context // of the handlers
	cancel context.CancelCauseFunc
	// competing is set by Once, which a competing consumer calls. It lifts the limits of a load and of a Cut.
	competing bool

	mu              sync.Mutex
	changed         sched.Cond // a commit has landed, or a goroutine has left
	stopped, closed bool
	// stopping is closed once stopped is set.
	stopping chan struct{}

	input   input[S]
	cache   cache[S]
	pool    pool[S]
	parking parking[S]
	timers  timers[S]
	search  search
	backoff batchBackoff
	pending uncommitted[S]
}

// partOf divides some memory among the member's engines, so that more shards take no more.
func (e *engine[S]) partOf(bytes int) int { return bytes / max(1, int(e.cfg.engines.Load())) }

// New implements [Factory].
func (c *Config[S]) New(ctx context.Context, host Host) Engine { return c.start(ctx, host) }

func (c *Config[S]) start(ctx context.Context, host Host) *engine[S] {
	e := &engine[S]{cfg: c, policy: c.Policy, host: host, stopping: make(chan struct{})}
	if !c.Batched {
		e.policy.BatchSize, e.policy.BatchLinger = 1, 0
	}
	e.cache.cells, e.cache.sightings = map[string]*cell[S]{}, map[string]sighting{}
	e.parking.held = map[wire.ID]*parked[S]{}
	e.pending.changes.Checkpoint = host.Checkpoint
	// The engine closes before its handlers hear of it, so that a call which
	// gives up for that reason is not taken for a failure.
	e.ctx, e.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	c.engines.Add(1)
	e.pending.maxSteps = maxSteps
	e.renewBudget()
	return e
}

// Once implements [Factory].
func (c *Config[S]) Once(ctx context.Context, store Store, chunk Chunk, limit time.Duration) (wire.Changes, error) {
	e := c.start(ctx, Host{Store: store, OnStatus: func(bool) {}, OnRoom: func() {}})
	defer e.Close(context.Canceled)
	e.competing = true
	e.policy.Attempts, e.policy.Skip, e.policy.ParkedBytes = 1, true, math.MaxInt
	e.policy.BatchLinger, e.policy.ShortestTimer = 0, 0
	e.backoff.failures = int(c.batchFailures.Load())
	if e.backoff.failures > 0 {
		e.backoff.limit = 1
	}
	defer context.AfterFunc(ctx, func() { e.Close(context.Cause(ctx)) })()
	if _, err := e.loadChunks([]Chunk{chunk}); err != nil {
		return wire.Changes{}, err
	}
	defer c.Scheduler.AfterFunc(limit, e.Stop)()
	e.mu.Lock()
	for len(e.pool.workers) > 0 || e.backoff.pausing && !e.closed {
		e.changed.Wait(e.ctx, c.Scheduler, &e.mu)
	}
	c.batchFailures.Store(int64(e.backoff.failures))
	e.mu.Unlock()
	changes, _, err := e.Cut()
	return changes, err
}

func (e *engine[S]) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := Status{
		CommitDue:      e.pending.due,
		CommitNeeded:   e.commitNeeded(),
		Idle:           len(e.pool.workers) == 0 && (e.closed || !e.input.loading) && (e.stopped || !e.full()),
		Drained:        !e.input.loading && len(e.input.pushed)+len(e.input.loaded) == 0,
		Awaited:        e.parking.awaited,
		Horizon:        e.horizon(),
		WantsWatermark: e.parking.awaited != wire.ID{} || len(e.timers.waiting) > 0,
		HasWatermark:   e.timers.hasWatermark(),
		Waking:         e.waking(),
		Wakeable:       e.fitting(&e.cfg.sizes.state),
		Err:            e.input.err,
	}
	switch {
	case e.backoff.reason != "":
		s.Waiting = e.backoff.reason
	case e.search.window > 0:
		s.Waiting = e.search.String()
	case e.blocked():
		s.Waiting = "parked records fill their budget"
	case e.pool.uncounted == maxUncounted && !slices.ContainsFunc(e.pool.workers, (*worker[S]).keepsPace):
		s.Waiting = "too many of the handler's calls have not returned"
	}
	return s
}

func (e *engine[S]) Stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stop()
	e.requestCommit()
}

func (e *engine[S]) stop() {
	if !e.stopped {
		e.stopped = true
		close(e.stopping)
	}
}

func (e *engine[S]) Close(cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return
	}
	e.stop()
	e.closed = true
	e.cancel(cause)
	for _, w := range slices.Clone(e.pool.workers) {
		e.abandon(w, cause)
	}
	e.cfg.engines.Add(-1)
	e.requestCommit()
}
