package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
)

const (
	// pulse is how often running calls are looked at, and finished ones committed.
	pulse = 50 * time.Millisecond
	// A call that takes longer than patience no longer counts against Concurrency: it runs
	// on, but another takes its place. One shard has at most maxUncounted such calls.
	patience     = time.Second
	maxUncounted = 64
)

func (e *engine[S]) startWatch() {
	if !e.pool.watching {
		e.pool.watching = true
		e.cfg.Scheduler.AfterFunc(pulse, e.watch)
	}
}

// watch keeps the time for all calls, for as long as there are any.
func (e *engine[S]) watch() {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.cfg.Scheduler.Now()
	for _, w := range slices.Clone(e.pool.workers) {
		switch {
		case !w.calling || w.unwatched:
		case w.since.IsZero():
			w.since = now
		case w.hasRoom != nil:
			w.watchPaced(now)
		case now.Sub(w.since) >= e.policy.Timeout:
			e.noteSlow(w)
			err := fmt.Errorf("no result after %v: %w", e.policy.Timeout, context.DeadlineExceeded)
			e.abandon(w, err)
			e.failBatch(w, err)
		case now.Sub(w.since) >= patience:
			e.noteSlow(w)
		}
	}
	if e.awaitsWatermark() {
		e.timers.pulses, e.timers.parked = e.timers.pulses+1, 0
	}
	e.startWorker()
	e.requestCommit()
	e.pool.watching = false
	if len(e.pool.workers) > 0 {
		e.startWatch()
	}
}

func (e *engine[S]) noteSlow(w *worker[S]) {
	w.slow = true
	if !w.uncounted && e.pool.uncounted < maxUncounted {
		w.uncounted = true
		e.pool.uncounted++
		e.pool.busy--
	}
}

// abandon cancels w's call and stops counting on it. Go cannot end the call, so
// its keys are barred until it returns.
func (e *engine[S]) abandon(w *worker[S], cause error) {
	w.abandoned = true
	w.cancel(cause)
	e.pool.remove(w)
	if w.calling {
		e.parkCall(w)
		for _, p := range w.parts {
			p.barred = e.cfg.barred.add(p.cell.key)
		}
	}
	e.changed.Broadcast()
}

func (e *engine[S]) parkCall(w *worker[S]) {
	for _, p := range w.parts {
		e.parkPart(p)
	}
}

func (e *engine[S]) unbarKeys(w *worker[S]) {
	for _, p := range w.parts {
		if p.barred {
			e.cfg.barred.remove(p.key)
		}
	}
}

// barredKeys are the keys whose abandoned calls have yet to return. They outlive
// their engines, so that a key never runs twice at once in one member.
type barredKeys struct {
	count atomic.Int64
	mu    sync.Mutex
	keys  map[string]chan struct{}
}

// add bars a key. It reports false if the key is barred already: the caller's
// call is then still in wait, and will never reach the handler.
func (b *barredKeys) add(key string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.keys[key] != nil {
		return false
	}
	if b.keys == nil {
		b.keys = map[string]chan struct{}{}
	}
	b.keys[key] = make(chan struct{})
	b.count.Add(1)
	return true
}

func (b *barredKeys) remove(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.keys[key])
	delete(b.keys, key)
	b.count.Add(-1)
}

// wait returns once the key is not barred, or with the reason why ctx ended.
func (b *barredKeys) wait(ctx context.Context, scheduler sched.Scheduler, key string) error {
	if b.count.Load() > 0 {
		b.mu.Lock()
		returned := b.keys[key]
		b.mu.Unlock()
		if returned != nil {
			scheduler.Wait(returned, ctx.Done())
		}
	}
	return ctx.Err()
}
