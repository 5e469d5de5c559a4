package program

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// A worker keeps one process, which it starts again when there are calls for it.
type worker struct {
	*pool
	ctx  context.Context
	proc *process
	// outOfStep is when a process last wrote a reply that was not due.
	outOfStep time.Time
	// room is how many records the program is expected to get through in roundTime.
	room int

	mu      sync.Mutex
	queue   []*call
	stopped bool
	wake    chan struct{}
}

func (p *pool) newWorker(ctx context.Context) *worker {
	return &worker{pool: p, ctx: ctx, room: firstRoom, wake: make(chan struct{}, 1)}
}

func (w *worker) start() (err error) {
	if w.proc, err = startProcess(w.Config); err != nil {
		return fmt.Errorf("cannot start the program: %w", err)
	}
	return nil
}

func (w *worker) enqueue(calls ...*call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		finish(calls, errStopped)
		return
	}
	w.queue = append(w.queue, calls...)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *worker) take() (calls []*call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	calls, w.queue, w.stopped = w.queue, nil, w.ctx.Err() != nil
	return calls
}

// takeWithin takes the calls that wait, unless they have more than so many records.
func (w *worker) takeWithin(records int) (calls []*call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if recordsOf(w.queue) <= records {
		calls, w.queue = w.queue, nil
	}
	return slices.DeleteFunc(calls, dropCancelled)
}

func finish(calls []*call, err error) {
	for _, c := range calls {
		c.finish(err)
	}
}

func (w *worker) work() {
	for {
		var lines chan line
		if w.proc != nil {
			lines = w.proc.lines
		}
		select {
		case <-w.wake:
			w.settle(w.take())
		case l, open := <-lines:
			w.unasked(l, open)
		case <-w.ctx.Done():
			finish(w.take(), errStopped)
			w.close()
			return
		}
	}
}

// close gives the process time to exit by itself.
func (w *worker) close() {
	if w.proc == nil {
		return
	}
	for l := range w.proc.rest(w.ExitTime) {
		w.checkLate(l)
	}
	w.proc.end()
}

// unasked deals with a process that writes or ends while it has no call.
func (w *worker) unasked(l line, open bool) {
	proc := w.proc
	if open {
		w.checkLate(l)
		w.Log.Error("the program wrote a line when it had no call, and is started again", zap.String("line", shorten(l.text)))
	} else {
		w.reportEnd(proc)
	}
	proc.end()
	w.proc = nil
}

// reportEnd tells of a process that has ended between calls. One that ends before any was answered ends the member.
func (w *worker) reportEnd(proc *process) {
	err := proc.exitError()
	if !w.answered.Load() && !proc.used && proc.exitedItself() {
		w.abort(fmt.Errorf("before its first call, %w", err))
		return
	}
	w.Log.Warn("the program has ended between calls, and is started again", zap.Error(err))
}

// checkLate ends the run if a line shows that replies which have counted were out of step.
func (w *worker) checkLate(l line) {
	var late reply
	if late.parse(l.text) == nil && (w.proc.keyless || w.proc.used && late.Key != nil) {
		w.abort(fmt.Errorf("the program wrote a reply too many, after the others had counted: %s\n"+
			"recent states and outputs may be wrong, so check them or rewind the group; %s", quote(l.text), advice))
	}
}

// settle finishes each of the calls, in as many rounds as that takes.
func (w *worker) settle(calls []*call) {
	for parts, first := [][]*call{calls}, true; len(parts) > 0; first = false {
		next := slices.DeleteFunc(parts[0], dropCancelled)
		parts = parts[1:]
		if len(next) == 0 {
			continue
		}
		if n := w.fit(next); n < len(next) {
			next, parts = next[:n], slices.Insert(parts, 0, next[n:])
		}
		r := &round{calls: next, growing: first && len(parts) == 0}
		again, err := w.try(r)
		parts = append(again, parts...)
		if err != nil {
			finish(slices.Concat(append(parts, r.calls)...), err)
			return
		}
	}
}

// fit returns how many of the calls make a round, which has at least one.
func (w *worker) fit(calls []*call) (n int) {
	for room := w.room; n < len(calls) && (n == 0 || room >= len(calls[n].Records)); n++ {
		room -= len(calls[n].Records)
	}
	return n
}

func dropCancelled(c *call) bool {
	err := c.batch.err()
	if err != nil {
		c.finish(err)
	}
	return err != nil
}

// try runs a round, and returns the parts of it that are to be tried again. Its error is no record's fault.
func (w *worker) try(r *round) (again [][]*call, err error) {
	if w.proc != nil {
		select {
		case l, open := <-w.proc.lines:
			w.unasked(l, open)
		default:
		}
	}
	if w.ctx.Err() != nil {
		return nil, errStopped
	}
	if w.proc == nil {
		if err := w.start(); err != nil {
			return nil, err
		}
	}
	f := w.exchange(r)
	if f == nil {
		w.succeed(r.calls)
		return nil, nil
	}
	proc := w.proc
	w.proc = nil
	switch read := proc.end(); {
	case errors.Is(f, errStopped):
		return nil, errStopped
	case !read:
		err := fmt.Errorf("before it had read a call, %w", f)
		if w == w.spare { // perhaps only one copy can run
			w.noSpare.Store(true)
		}
		if !w.answered.Load() && (proc.exitedItself() || w.GiveUp) {
			w.abort(err)
		}
		return nil, err
	}
	w.Log.Error("the program has failed, and is started again", zap.Error(f), zap.String("at_key", r.calls[min(f.at, len(r.calls)-1)].Key), zap.Int("calls", len(r.calls)))
	switch {
	case len(r.calls) > 1:
		return w.split(r.calls, f), nil
	case proc.used && !f.hung: // an earlier call may be the cause
		return [][]*call{r.calls}, nil
	}
	return nil, w.blame(r.calls[0], f)
}

func (w *worker) succeed(calls []*call) {
	if w == w.spare {
		for _, c := range calls {
			w.hanging.passed(c)
		}
	}
	w.proc.used = true
	w.answered.Store(true)
	w.breaker.earn(recordsOf(calls))
	finish(calls, nil)
}

// split puts the first call without a reply by itself. That need not be the
// cause, if the program buffers or skips replies, so the later ones are halved too.
func (w *worker) split(calls []*call, f *failure) [][]*call {
	halves := func(part []*call) [][]*call { return [][]*call{part[:len(part)/2], part[len(part)/2:]} }
	if f.at == len(calls) {
		return halves(calls)
	}
	suspect, others := calls[f.at:f.at+1], append([][]*call{calls[:f.at]}, halves(calls[f.at+1:])...)
	if f.hung && w != w.spare && w.answered.Load() && !w.noSpare.Load() {
		w.hanging.add(suspect[0])
		w.spare.enqueue(suspect[0])
		return others
	}
	return append([][]*call{suspect}, others...)
}

// blame fails a call that has failed alone, unless it seems that any call would.
func (w *worker) blame(c *call, f *failure) error {
	if c.Records[0].Attempt() == 1 && !w.breaker.spend(time.Now()) {
		err := fmt.Errorf("every call fails, so the records wait: %w", f)
		if w.GiveUp && w.breaker.hopeless() {
			w.abort(err)
		}
		return err
	}
	if f.hung {
		w.hanging.add(c)
	}
	c.blamed = true
	c.finish(f)
	return nil
}
