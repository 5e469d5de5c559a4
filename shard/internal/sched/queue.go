package sched

import (
	"context"
	"sync"
)

// A Queue is a channel whose waits go through a Scheduler. Unlike one, it shows its items before they are taken.
type Queue[T any] struct {
	// Limit is how many items it holds.
	Limit int

	mu      sync.Mutex
	items   []T
	changed Cond
}

// Put waits for room, and reports whether there was any before ctx ended.
func (q *Queue[T]) Put(ctx context.Context, s Scheduler, item T) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.items) >= q.Limit && ctx.Err() == nil {
		q.changed.Wait(ctx, s, &q.mu)
	}
	q.items = append(q.items, item)
	q.changed.Broadcast()
	return ctx.Err() == nil
}

// Peek returns the items, and a channel that is closed when those have changed.
func (q *Queue[T]) Peek() ([]T, <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.items, q.changed.Next()
}

// Drop removes the first n items.
func (q *Queue[T]) Drop(n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append([]T(nil), q.items[n:]...)
	q.changed.Broadcast()
}

// Take waits for the first item, and reports whether there was one before ctx ended.
func (q *Queue[T]) Take(ctx context.Context, s Scheduler) (item T, ok bool) {
	for ctx.Err() == nil {
		items, changed := q.Peek()
		if len(items) > 0 {
			q.Drop(1)
			return items[0], true
		}
		s.Wait(changed, ctx.Done())
	}
	return item, false
}
