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
	// A call that takes longer than patience is set aside: it runs on, but
	// another takes its place. At most maxAside are, in one shard.
	patience = time.Second
	maxAside = 64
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
		case now.Sub(w.since) >= e.policy.Timeout:
			e.setAside(w)
			err := fmt.Errorf("no result after %v: %w", e.policy.Timeout, context.DeadlineExceeded)
			e.abandon(w, err)
			e.failBatch(w, err)
		case now.Sub(w.since) >= patience:
			e.setAside(w)
		}
	}
	e.startWorker()
	e.requestCommit()
	e.pool.watching = false
	if len(e.pool.workers) > 0 {
		e.startWatch()
	}
}

func (e *engine[S]) setAside(w *worker[S]) {
	w.slow = true
	if !w.aside && e.pool.aside < maxAside {
		w.aside = true
		e.pool.aside++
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
			p.stray = e.cfg.strays.add(p.cell.key)
		}
	}
	e.changed.Broadcast()
}

func (e *engine[S]) parkCall(w *worker[S]) {
	for _, p := range w.parts {
		e.parkPart(p)
	}
}

func (e *engine[S]) freeStrays(w *worker[S]) {
	for _, p := range w.parts {
		if p.stray {
			e.cfg.strays.remove(p.key)
		}
	}
}

// strays are the keys whose abandoned calls have yet to return. They outlive
// their engines, so that a key never runs twice at once in one member.
type strays struct {
	count atomic.Int64
	mu    sync.Mutex
	keys  map[string]chan struct{}
}

// add bars a key. It reports false if the key is barred already: the caller's
// call is then still in wait, and will never reach the handler.
func (s *strays) add(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keys[key] != nil {
		return false
	}
	if s.keys == nil {
		s.keys = map[string]chan struct{}{}
	}
	s.keys[key] = make(chan struct{})
	s.count.Add(1)
	return true
}

func (s *strays) remove(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.keys[key])
	delete(s.keys, key)
	s.count.Add(-1)
}

// wait returns once the key is not barred, or with the reason why ctx ended.
func (s *strays) wait(ctx context.Context, scheduler sched.Scheduler, key string) error {
	if s.count.Load() > 0 {
		s.mu.Lock()
		returned := s.keys[key]
		s.mu.Unlock()
		if returned != nil {
			scheduler.Wait(returned, ctx.Done())
		}
	}
	return ctx.Err()
}
