package sched

import (
	"context"
	"sync"
)

// A Cond is a condition variable whose waits go through a Scheduler and can be
// cancelled. Its user's mutex guards it.
type Cond struct{ next chan struct{} }

// Next returns a channel that the next Broadcast closes.
func (c *Cond) Next() <-chan struct{} {
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// Wait releases mu until the next Broadcast, or until ctx ends.
func (c *Cond) Wait(ctx context.Context, s Scheduler, mu *sync.Mutex) {
	next := c.Next()
	mu.Unlock()
	defer mu.Lock()
	s.Wait(next, ctx.Done())
}

// Broadcast ends all waits.
func (c *Cond) Broadcast() {
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}

// A Mutex is one whose waits go through a Scheduler and can be cancelled.
type Mutex struct {
	mu    sync.Mutex
	held  bool
	freed Cond
}

// Acquire waits for m, and returns the function that frees it, which may
// be called more than once. It fails if ctx ends first.
func (m *Mutex) Acquire(ctx context.Context, s Scheduler) (release func(), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.held {
		m.freed.Wait(ctx, s, &m.mu)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	m.held = true
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.held = false
		m.freed.Broadcast()
	}), nil
}

// A Group counts goroutines. Unlike a [sync.WaitGroup], it may grow at any time.
type Group struct {
	mu      sync.Mutex
	running int
	ended   Cond
}

// Go runs f in a goroutine of the group.
func (g *Group) Go(s Scheduler, f func()) {
	g.add(1)
	s.Go(func() {
		defer g.add(-1)
		f()
	})
}

func (g *Group) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running += n
	if g.running == 0 {
		g.ended.Broadcast()
	}
}

// Wait returns when none of the group's goroutines runs, or ctx ends.
func (g *Group) Wait(ctx context.Context, s Scheduler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.running > 0 && ctx.Err() == nil {
		g.ended.Wait(ctx, s, &g.mu)
	}
}
