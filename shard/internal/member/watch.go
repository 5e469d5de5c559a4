package member

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// A member looks at each slot when that has news, and else every watchEvery.
// A competing one hears no news, and looks at the home every pollEvery.
const watchEvery, pollEvery = 2 * time.Second, 500 * time.Millisecond

// A bell wakes the watch of a slot.
type bell struct {
	mu   sync.Mutex
	rung sched.Cond
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rung.Broadcast()
}

func (b *bell) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.rung.Next()
}

// watch carries wishes from a slot and to it, until ctx ends or the group is deleted.
func (m *member) watch(ctx context.Context, slot topology.Slot, news *bell) error {
	every := watchEvery
	if m.cfg.Competing && slot.Index == 0 {
		every = pollEvery
	}
	for {
		rung := news.next()
		if err := m.retrier.Do(ctx, func() error { return cmp.Or(slot.Sync(ctx), m.group.Check()) }); err != nil {
			return err
		}
		if !sched.Sleep(ctx, m.cfg.Scheduler, every, rung) {
			return nil
		}
	}
}

// while returns a context that ends too when what this process knows of the topic no longer meets a condition.
func (m *member) while(ctx context.Context, holds func() bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	m.inBackground(func(context.Context) {
		defer cancel()
		for changed := m.topic.Changed(); ctx.Err() == nil && holds(); changed = m.topic.Changed() {
			m.cfg.Scheduler.Wait(changed, ctx.Done())
		}
	})
	return ctx, cancel
}

// eachPhase runs work for as long as the group stays running or stays paused, and then again, until ctx ends.
func (m *member) eachPhase(ctx context.Context, work func(ctx context.Context, paused bool) error) error {
	for {
		paused := m.group.Paused()
		if paused {
			m.cfg.Log.Info("the group is paused")
		}
		during, end := m.while(ctx, func() bool { return m.group.Paused() == paused })
		err := work(during, paused)
		end()
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}
