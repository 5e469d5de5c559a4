package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var errGoexit = errors.New("the handler ended its goroutine with runtime.Goexit")

// pool is the engine's workers. They start when there is work and end when
// there is none.
type pool[S any] struct {
	// workers are those whose results count.
	workers []*worker[S]
	// Of the goroutines that have yet to return, busy count against
	// Concurrency, and uncounted do not.
	busy, uncounted int
	parkedsTurn     bool
	watching        bool
	sampler         sampler
	// beatAt is when a paced batch last had a commit made for no change, and beatOf what the member had finished by then.
	beatAt time.Time
	beatOf int64

	// first made the engine's first call. Only the end of that call counts as
	// progress, since other keys can finish while it kills the process.
	first      *worker[S]
	firstEnded bool
}

func (p *pool[S]) remove(w *worker[S]) {
	p.workers = slices.DeleteFunc(p.workers, func(other *worker[S]) bool { return other == w })
}

// A worker is a goroutine that calls the handler. It is all that a call needs,
// so that a record costs no allocation, context or look at the clock.
type worker[S any] struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	engine *engine[S]
	*Batch[S]
	// room is how many more records the batch may take, and keys how many keys it may have.
	room, keys int
	calling    bool
	suspect    bool // of killing the process
	// hasRoom is set if the present call is paced.
	hasRoom func() bool

	// since is when the watch first saw the present call.
	since     time.Time
	unwatched bool
	slow      bool // has run for longer than patience
	uncounted bool // against Concurrency, since it is slow
	abandoned bool
}

// startWorker starts a worker if there is work and room for one. That one starts the next.
func (e *engine[S]) startWorker() {
	if e.pool.busy >= e.policy.Concurrency || e.search.window == 1 && e.pool.busy > 0 || !e.mayCall() {
		return
	}
	if len(e.parking.ready) == 0 && (!e.hasFresh() || e.lingering()) {
		return
	}
	w := &worker[S]{engine: e}
	w.ctx, w.cancel = context.WithCancelCause(e.ctx)
	e.pool.workers = append(e.pool.workers, w)
	e.pool.busy++
	e.startWatch()
	e.cfg.Scheduler.Go(func() { e.work(w) })
}

func (e *engine[S]) mayCall() bool { return !e.stopped && !e.backoff.pausing && !e.full() }

// newBatch is called only once a worker runs, so that a member has few batches however many shards have work.
func (e *engine[S]) newBatch(w *worker[S]) *Batch[S] {
	b, ok := e.cfg.batches.Get().(*Batch[S])
	if !ok {
		b = &Batch[S]{env: env{topic: e.cfg.Topic, group: e.cfg.Group}}
		b.env.salt = wire.Mix(xxhash.Sum64String(e.cfg.Topic), xxhash.Sum64String(e.cfg.Group))
	}
	b.env.ctx, b.env.source, b.env.pacer, b.env.competing, b.span = w.ctx, e, w, e.competing, e.policy.span()
	return b
}

func (e *engine[S]) work(w *worker[S]) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w.Batch = e.newBatch(w)
	defer e.endWorker(w)
	for e.take(w) {
		if e.search.window == 1 || w.suspect {
			e.runAlone(w)
		} else {
			e.run(w)
		}
	}
}

// take fills w's batch. Parked and fresh records take turns at going first, so neither starves.
func (e *engine[S]) take(w *worker[S]) bool {
	if w.uncounted || w.abandoned || !e.mayCall() {
		return false
	}
	w.reset()
	w.room, w.keys, w.suspect = 1, 1, false
	if e.cfg.Batched {
		w.room, w.keys = min(e.policy.BatchSize, e.fitting(&e.cfg.sizes.effects)), e.fitting(&e.cfg.sizes.state)
	}
	e.pool.parkedsTurn = !e.pool.parkedsTurn
	if e.backoff.limit > 0 {
		w.room, e.pool.parkedsTurn = min(w.room, e.backoff.limit), true
	}
	if e.pool.parkedsTurn && len(e.parking.ready) > 0 {
		e.takeParked(w)
	}
	for {
		yielded := (len(w.calls) > 0 || !e.lingering()) && e.takeFresh(w)
		if len(e.parking.ready) > 0 {
			e.takeParked(w)
		}
		if !yielded || len(w.calls) > 0 {
			break
		}
	}
	if len(w.calls) == 0 {
		return false
	}
	for _, p := range w.parts {
		p.rowCache = e.takeRowCache(p.cell)
	}
	w.calling, w.since, w.slow, w.hasRoom = true, time.Time{}, false, nil
	if e.pool.first == nil {
		e.pool.first = w
	}
	e.startWorker()
	return true
}

// run calls the handler, with e.mu released, and enters the result.
func (e *engine[S]) run(w *worker[S]) {
	for _, p := range w.parts {
		if w.calls[p.first].attempts > 0 {
			e.pending.changes.Retried++
		}
	}
	var err error
	if e.policy.Timed && e.pool.sampler.due(w.calls) {
		err = e.timed(w)
	} else {
		err = e.invoke(w)
	}
	switch {
	case w.abandoned:
	case err != nil:
		e.failBatch(w, err)
	default:
		e.endCall(w)
		if e.cfg.Batched {
			e.weigh(w.Batch)
		}
		for _, p := range w.parts {
			if p.failure != nil {
				e.fail(p, p.failure)
			} else {
				e.succeed(p)
			}
		}
		if e.backoff.limit > 0 {
			e.growBatch()
		}
	}
}

func (e *engine[S]) invoke(w *worker[S]) (err error) {
	e.mu.Unlock()
	defer func() {
		if p := recover(); p != nil {
			err = recordError{fmt.Errorf("panic: %v\n%s", p, debug.Stack())}
		}
		e.mu.Lock()
	}()
	for _, p := range w.parts {
		if err := e.cfg.barred.wait(w.ctx, e.cfg.Scheduler, p.key); err != nil {
			return err
		}
		if err := e.cfg.Codec.detach(p.state); err != nil {
			return recordError{err}
		}
	}
	if err := e.cfg.Handler(w.ctx, w.Batch); err != nil {
		return err
	}
	for _, p := range w.parts {
		if p.failure == nil {
			p.failure = e.cfg.Codec.check(p.state)
		}
		if p.rowCache != nil {
			p.trimRowCache()
		}
	}
	return nil
}

func (e *engine[S]) succeed(p *part[S]) {
	c := p.cell
	c.state, p.state, c.part = p.state, c.state, nil
	expiring := c.expires()
	e.record(p)
	if expiring || e.policy.StateTTL > 0 {
		e.expireAfter(c, p.batch.calls[p.last].arrived())
	}
	if p.rowCache != nil {
		c.rowCache, p.rowCache = p.rowCache, nil
		c.rowCache.applied, c.rowCache.fetched = 0, 0
		e.cache.rowBytes += c.rowCache.bytes
	}
	for range p.parked {
		e.unpark(c)
	}
	c.limit *= 2
	if len(c.queue) == 0 || c.limit >= e.policy.BatchSize {
		c.limit = 0
	}
	if c.awaited || p.fired {
		e.pending.needed, c.awaited = true, len(c.queue)+len(c.deferred) > 0
	}
	c.alone = false
	e.resume(c)
}

// endCall ends w's present call, whose parts are yet to be entered.
func (e *engine[S]) endCall(w *worker[S]) {
	w.calling = false
	if e.pool.first == w {
		e.pool.firstEnded = true
	}
}

func (e *engine[S]) endWorker(w *worker[S]) {
	if w.calling && !w.abandoned {
		e.failBatch(w, recordError{errGoexit})
	}
	w.cancel(nil)
	e.pool.remove(w)
	if w.abandoned {
		e.unbarKeys(w)
	} else {
		w.clear()
		e.cfg.batches.Put(w.Batch)
	}
	if w.uncounted {
		e.pool.uncounted--
	} else {
		e.pool.busy--
	}
	e.leaveExcess()
	e.startWorker()
	if e.pool.busy == 0 || e.full() {
		e.requestCommit()
	}
	e.changed.Broadcast()
}
