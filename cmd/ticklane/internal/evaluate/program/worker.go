package program

import (
	"container/list"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	// hintAfter is when a program that has yet to answer is suspected of not flushing.
	hintAfter = 3 * time.Second
	// For chainTime, a key's calls follow one another before any of them counts.
	chainTime = 100 * time.Millisecond
)

// A worker keeps one process, which it starts again when there are calls for it.
type worker struct {
	*pool
	ctx     context.Context
	proc    *process
	encoder encoder
	window  window
	sizes   sizes
	replied recentKeys

	// queue has the calls that wait, and flights those that have been sent, in order.
	queue   []*call
	flights list.List
	// byKey finds those by the key of a reply.
	byKey map[string]*list.Element
	// firstSince is when a flight last became the first, from when its time counts.
	firstSince time.Time
	// After a failure, each of trials is sent by itself before all else. While one is in flight, trying is set.
	trials [][]*call
	trying bool

	// stale is set if a call that waits may have been withdrawn.
	hasRoom, stale atomic.Bool

	mu      sync.Mutex
	inbox   []*call
	stopped bool
	wake    chan struct{}
}

func (p *pool) newWorker(ctx context.Context, concurrency int) *worker {
	return &worker{
		pool: p, ctx: ctx, encoder: encoder{market: p.Market}, window: newWindow(concurrency, p.callTime()/2), sizes: newSizes(&p.Config),
		byKey: map[string]*list.Element{}, wake: make(chan struct{}, 1),
	}
}

func (w *worker) start() (err error) {
	if w.proc, err = startProcess(w.Config); err != nil {
		return fmt.Errorf("cannot start the program: %w", err)
	}
	return nil
}

// enqueue is for any goroutine.
func (w *worker) enqueue(calls ...*call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		failBatches(calls, errStopped)
		return
	}
	w.inbox = append(w.inbox, calls...)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *worker) takeInbox() {
	w.mu.Lock()
	w.queue, w.inbox, w.stopped = append(w.queue, w.inbox...), nil, w.ctx.Err() != nil
	w.mu.Unlock()
	if w.stale.Swap(false) {
		w.queue = slices.DeleteFunc(w.queue, finishIfWithdrawn)
	}
}

func (w *worker) work() {
	alarm := time.NewTimer(w.Timeout)
	defer alarm.Stop()
	for {
		var lines chan line
		if w.proc != nil {
			lines = w.proc.lines
		}
		select {
		case <-w.wake:
			w.takeInbox()
		case l, open := <-lines:
			w.receive(l, open)
			if l.followed && w.proc != nil { // the next calls go together, after the last of these replies
				continue
			}
		case <-alarm.C:
			alarm.Reset(w.checkTime())
		case <-w.ctx.Done():
			w.takeInbox()
			w.close()
			w.failAll(w.land(), errStopped)
			return
		}
		w.send()
	}
}

// send gives the process the next calls, if there is room for any.
func (w *worker) send() {
	calls := w.nextTrial()
	if !w.trying {
		calls = w.nextQueued()
	}
	w.hasRoom.Store(!w.trying && len(w.queue) == 0 && w.flights.Len() < w.window.size)
	if len(calls) == 0 {
		return
	}
	if w.proc == nil {
		if err := w.start(); err != nil {
			w.failAll(w.land(), err)
			return
		}
	}
	now := time.Now()
	w.encoder.buf = w.encoder.buf[:0]
	for i, c := range calls {
		c.size = w.spread.limit(c, w.sizes.next(c))
		c.send(now)
		w.encoder.line(c.present(), i < len(calls)-1)
	}
	w.hintOnce()
	w.proc.send(w.encoder.buf)
}

func (w *worker) hintOnce() {
	w.hint.Do(func() {
		time.AfterFunc(hintAfter, func() {
			if !w.answered.Load() && w.ctx.Err() == nil {
				w.Log.Warn("the program has yet to answer its first calls: it must write a line for each, and flush its stdout")
			}
		})
	})
}

// nextTrial puts the next in flight, once the last is over.
func (w *worker) nextTrial() (calls []*call) {
	for w.flights.Len() == 0 && len(w.trials) > 0 {
		calls, w.trials = slices.DeleteFunc(w.trials[0], finishIfWithdrawn), w.trials[1:]
		for _, c := range calls {
			w.byKey[asText(c.Key)] = w.flights.PushBack(c)
		}
	}
	w.trying = len(calls) > 0 || w.trying && w.flights.Len() > 0
	return calls
}

// nextQueued puts as many in flight as the window allows.
func (w *worker) nextQueued() (calls []*call) {
	for room := w.window.room(w.flights.Len(), len(w.queue)); len(calls) < room && len(w.queue) > 0; {
		c := w.queue[0]
		key := asText(c.Key)
		if w.byKey[key] != nil { // two keys that are not UTF-8 can read alike
			break
		}
		w.queue[0], w.queue = nil, w.queue[1:]
		if !finishIfWithdrawn(c) {
			w.byKey[key], calls = w.flights.PushBack(c), append(calls, c)
		}
	}
	return calls
}

// receive takes what the process has written, or that it has ended.
func (w *worker) receive(l line, open bool) {
	switch {
	case w.flights.Len() == 0:
		w.unasked(l, open)
	case !open:
		w.fail(w.proc.exitError())
	default:
		if err := w.accept(l); err != nil {
			w.fail(err)
		}
	}
}

// accept takes a line as the reply to a call.
func (w *worker) accept(l line) error {
	r, err := l.reply()
	if err != nil {
		return err
	}
	flight := w.byKey[*r.Key]
	if flight == nil {
		w.checkSurplus(l)
		return fmt.Errorf("the program replied for a key that had no call in flight: %s", quote(l.text))
	}
	now, first := time.Now(), flight == w.flights.Front()
	c := w.flights.Remove(flight).(*call)
	delete(w.byKey, *r.Key)
	if first {
		w.firstSince = now
	}
	w.window.enter(now.Sub(c.sent), !first, len(w.queue) > 0)
	w.sizes.enter(c, now.Sub(c.sent))
	w.succeed(c)
	if c.batch.count(len(l.text)) && w.spread.allows(c, r) {
		w.apply(c, r, now)
	} else {
		c.finish(nil)
	}
	return nil
}

// apply enters a reply. The key's further records follow at once, or else in a later batch.
func (w *worker) apply(c *call, r *reply, now time.Time) {
	err := r.apply(c.present())
	if err == nil {
		c.done += c.size
	}
	if err == nil && c.done < len(c.Records) && now.Sub(c.firstSent) < chainTime {
		w.queue = append(w.queue, c)
	} else {
		c.finish(err)
	}
}

// checkTime fails the process if its first flight is overdue. It returns when to check again.
func (w *worker) checkTime() time.Duration {
	if w.flights.Len() == 0 {
		return w.Timeout
	}
	first := w.flights.Front().Value.(*call)
	left := w.Timeout - min(time.Since(first.sent), time.Since(w.firstSince))
	if left > 0 {
		return left
	}
	w.fail(silence{w.explainSilence(first)})
	return w.Timeout
}

// land returns the calls that are in flight, and forgets them.
func (w *worker) land() (calls []*call) {
	for w.flights.Len() > 0 {
		calls = append(calls, w.flights.Remove(w.flights.Front()).(*call))
	}
	clear(w.byKey)
	return calls
}

// close gives the process time to exit by itself.
func (w *worker) close() {
	if w.proc == nil {
		return
	}
	if n := w.flights.Len(); n > 0 {
		w.Log.Warn("calls had no reply by the end of the grace period, and will be made again", zap.Int("calls", n))
	}
	for l := range w.proc.rest(w.ExitTime) {
		if w.flights.Len() == 0 {
			w.checkSurplus(l)
		}
	}
	w.proc.end()
}
