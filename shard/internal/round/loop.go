// Package round drives state machines that talk to Redis. A [Loop] asks those
// that have work what is to be sent, sends that as one pipeline for each master,
// and feeds the replies back. A machine without work costs nothing.
package round

import (
	"context"
	"sync"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/sched"
)

const (
	// A round takes no further machine once its calls have maxBytes.
	maxBytes = 4 << 20
	// maxInFlight rounds of a master overlap, so that a machine which has just
	// missed one does not wait for a distant server's reply.
	maxInFlight = 2
)

// A Loop has goroutines for a master only while that has machines with work.
type Loop struct {
	client    resp.Client
	scheduler sched.Scheduler
	linger    time.Duration
	// Timeout bounds a round, if it is set and the client heeds its context.
	Timeout time.Duration

	ctx     context.Context
	cancel  context.CancelFunc
	running sched.Group

	mu      sync.Mutex // nothing is called while it is held
	masters map[string]*master
}

type master struct {
	ready []*Handle
	// One goroutine at a time is collecting the next round, which may start a linger after the last began.
	collecting, hurried bool
	hurry               sched.Cond
	began               time.Time
	inFlight            int
}

// NewLoop returns a loop that has yet to start anything. A master's round goes at once after a quiet spell, or if
// a machine hurries it, and else no sooner than linger after the last, so that it carries more.
func NewLoop(client resp.Client, s sched.Scheduler, linger time.Duration) *Loop {
	l := &Loop{client: client, scheduler: s, linger: linger, masters: map[string]*master{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Close cancels the loop's rounds and jobs, and waits for them until ctx ends.
func (l *Loop) Close(ctx context.Context) {
	l.cancel()
	l.running.Wait(ctx, l.scheduler)
}

// enqueue gives h a turn in the next round of a master. The caller holds l.mu.
func (l *Loop) enqueue(h *Handle, name string, hurry bool) {
	if l.masters[name] == nil {
		l.masters[name] = &master{}
	}
	m := l.masters[name]
	if h.queue == nil {
		h.queue, m.ready = m, append(m.ready, h)
	}
	m = h.queue
	if hurry {
		m.hurried = true
		m.hurry.Broadcast()
	}
	l.start(m)
}

// start has a goroutine collect m's next round, if that is due. The caller holds l.mu.
func (l *Loop) start(m *master) {
	if m.collecting || m.inFlight == maxInFlight || len(m.ready) == 0 || l.ctx.Err() != nil {
		return
	}
	m.collecting = true
	l.running.Go(l.scheduler, func() {
		for r, more := new(Round), true; more; {
			more = l.await(m) && l.run(m, r)
		}
	})
}

// await reports whether m has another round, once that may start.
func (l *Loop) await(m *master) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !m.hurried && len(m.ready) > 0 {
		hurry := m.hurry.Next()
		l.mu.Unlock()
		if pause := m.began.Add(l.linger).Sub(l.scheduler.Now()); pause > 0 {
			sched.Sleep(l.ctx, l.scheduler, pause, hurry)
		}
		if !sched.Closed(hurry) {
			l.scheduler.Yield() // what is about to have work joins this round
		}
		l.mu.Lock()
	}
	m.collecting, m.hurried = len(m.ready) > 0 && l.ctx.Err() == nil, false
	return m.collecting
}

// take returns the next machine of a round, or nil.
func (l *Loop) take(m *master, r *Round) *Handle {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(m.ready) == 0 || r.size() >= maxBytes {
		m.hurried = len(m.ready) > 0
		return nil
	}
	h := m.ready[0]
	m.ready[0], m.ready = nil, m.ready[1:]
	h.queue, h.inRound = nil, true
	return h
}

// run makes one round, and reports whether its goroutine is to collect the next.
func (l *Loop) run(m *master, r *Round) (collecting bool) {
	r.reset(l.scheduler.Now())
	for h := l.take(m, r); h != nil; h = l.take(m, r) {
		h.turn(r)
	}
	collecting = len(r.calls) == 0
	if !collecting {
		l.mu.Lock()
		m.began = r.Now
		m.collecting, m.inFlight = false, m.inFlight+1
		l.start(m)
		l.mu.Unlock()
		l.exchange(r.calls)
		l.mu.Lock()
		collecting, m.collecting, m.inFlight = !m.collecting, true, m.inFlight-1
		l.mu.Unlock()
	}
	now := l.scheduler.Now()
	for _, t := range r.turns {
		t.handle.finish(r.replies[t.first:t.end], now)
	}
	return collecting
}

func (l *Loop) exchange(calls []*resp.Call) {
	ctx := l.ctx
	if l.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, l.Timeout)
		defer cancel()
	}
	l.client.Exchange(ctx, calls...)
}
