package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// crew is the engine's workers. They are hired when there is work and leave
// when there is none.
type crew[S any] struct {
	// workers are those whose results count.
	workers map[*worker[S]]struct{}
	// Of the goroutines that have yet to return, busy count against
	// Concurrency, and aside do not.
	busy, aside int
	parkedsTurn bool
	watching    bool
	// careful is what is left of the time in which every call is a trial.
	careful time.Duration
	sampler sampler
}

// A worker is a goroutine that calls the handler. It is all that a call needs,
// so that a record costs no allocation, context or look at the clock.
type worker[S any] struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	cell   *cell[S]   // nil between calls
	parked *parked[S] // the record, if it is the first of the cell's queue
	call   Call
	// state is a copy of the cell's. After a success the two change places.
	state *S

	// since is when the watch first saw the present call.
	since     time.Time
	unwatched bool
	aside     bool
	abandoned bool
	stray     bool // has barred its key
}

// hire starts a worker if there is work and room for one. That one hires the next.
func (e *Engine[S]) hire() {
	if e.busy >= e.Concurrency || e.careful > 0 && e.busy > 0 || e.stopped || e.full() {
		return
	}
	if len(e.ready) == 0 && (len(e.feed) == 0 || e.blocked()) {
		return
	}
	w := &worker[S]{state: new(S)}
	w.ctx, w.cancel = context.WithCancelCause(e.ctx)
	w.call.ctx, w.call.lane = w.ctx, e
	e.workers[w] = struct{}{}
	e.busy++
	e.startWatch()
	go e.work(w)
}

func (e *Engine[S]) work(w *worker[S]) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.take(w) {
		if e.careful > 0 || w.parked != nil && w.parked.Trials > 0 {
			e.try(w)
		} else {
			e.run(w)
		}
	}
	e.dismiss(w)
}

// take gives w a record. Parked and fresh ones take turns, so neither starves.
func (e *Engine[S]) take(w *worker[S]) bool {
	if w.aside || w.abandoned || e.stopped || e.full() {
		return false
	}
	e.parkedsTurn = !e.parkedsTurn
	if found := e.parkedsTurn && e.takeParked(w) || e.takeFresh(w) || e.takeParked(w); !found {
		return false
	}
	*w.state = *w.cell.state
	w.cell.running, w.since = true, time.Time{}
	if e.first == nil {
		e.first = w
	}
	e.hire()
	return true
}

// run calls the handler, with e.mu released, and enters the result.
func (e *Engine[S]) run(w *worker[S]) {
	if w.call.attempts > 0 {
		e.next.Retried++
	}
	var err error
	if e.Timed && e.sampler.due(&w.call) {
		err = e.timed(w)
	} else {
		err = e.invoke(w)
	}
	switch {
	case w.abandoned:
	case err != nil:
		e.fail(w, err)
	default:
		e.succeed(w)
	}
}

func (e *Engine[S]) invoke(w *worker[S]) (err error) {
	e.mu.Unlock()
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		e.mu.Lock()
	}()
	if err := e.Shared.strays.wait(w.ctx, w.call.key); err != nil {
		return err
	}
	if err := e.Codec.detach(w.state); err != nil {
		return err
	}
	w.call.reset()
	// What a handler concludes after a failed read, even Permanent, rests on nothing.
	if err := e.Handler(w.ctx, &w.call, w.state); err != nil || w.call.misuse != nil {
		return cmp.Or(w.call.misuse, err)
	}
	return e.Codec.check(w.state)
}

func (e *Engine[S]) succeed(w *worker[S]) {
	c := w.cell
	c.state, w.state = w.state, c.state
	e.record(c, &w.call)
	if w.parked != nil {
		e.unpark(c)
	}
	e.release(w)
	e.resume(c)
}

// release ends w's present call.
func (e *Engine[S]) release(w *worker[S]) {
	w.cell.running, w.cell = false, nil
	e.steps++
	if e.first == w {
		e.next.Progress = true
	}
}

func (e *Engine[S]) dismiss(w *worker[S]) {
	w.cancel(nil)
	delete(e.workers, w)
	if w.stray {
		e.Shared.strays.remove(w.call.key)
	}
	if w.aside {
		e.aside--
	} else {
		e.busy--
	}
	e.hire()
	if e.busy == 0 || e.full() {
		e.ripen()
	}
	e.changed.Broadcast()
}
