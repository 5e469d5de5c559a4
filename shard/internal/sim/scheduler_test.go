package sim

import (
	"container/heap"
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
)

// A scheduler runs tasks as coroutines, in an order that its seed chooses. Time
// moves only when none of them can run.
type scheduler struct {
	random            *rand.Rand
	now               time.Time
	timers            timers
	runnable, waiting []*coroutine
	current           *coroutine
	serial            int
}

type coroutine struct {
	of       *process
	resume   func() (struct{}, bool)
	yield    func(struct{}) bool
	channels []<-chan struct{}
}

func (t *coroutine) ready() bool {
	return !t.of.frozen() && (len(t.channels) == 0 || slices.ContainsFunc(t.channels, sched.Closed))
}

// step runs one task up to its next wait, or else moves to the next timer. It reports whether there was either.
func (s *scheduler) step() bool {
	if len(s.runnable) == 0 || s.random.IntN(8) == 0 {
		s.waiting = slices.DeleteFunc(s.waiting, func(t *coroutine) bool {
			ready := t.ready()
			if ready {
				s.runnable = append(s.runnable, t)
			}
			return ready
		})
	}
	if len(s.runnable) == 0 {
		return s.fireTimer()
	}
	i := s.random.IntN(len(s.runnable))
	s.current = s.runnable[i]
	s.runnable = slices.Delete(s.runnable, i, i+1)
	if _, alive := s.current.resume(); alive {
		s.waiting = append(s.waiting, s.current)
	}
	return true
}

func (s *scheduler) fireTimer() bool {
	for len(s.timers) > 0 {
		if t := heap.Pop(&s.timers).(*timer); t.fire != nil {
			fire := t.fire
			s.now, t.fire = t.at, nil
			fire()
			return true
		}
	}
	return false
}

// after calls fire, which must not wait, outside any task.
func (s *scheduler) after(d time.Duration, fire func()) *timer {
	s.serial++
	t := &timer{s.now.Add(max(d, 0)), s.serial, fire}
	heap.Push(&s.timers, t)
	return t
}

func (s *scheduler) upTo(d time.Duration) time.Duration {
	return 1 + time.Duration(s.random.Int64N(int64(d)))
}

type timer struct {
	at     time.Time
	serial int
	fire   func()
}

type timers []*timer

func (h timers) Len() int      { return len(h) }
func (h timers) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timers) Push(t any)   { *h = append(*h, t.(*timer)) }

func (h timers) Less(i, j int) bool {
	return h[i].at.Before(h[j].at) || h[i].at.Equal(h[j].at) && h[i].serial < h[j].serial
}

func (h *timers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// A process is a [sched.Scheduler] whose tasks are frozen, stopped and killed together.
type process struct {
	s *scheduler
	// ctx ends at a SIGTERM. After a crash, the tasks wind down with no way to Redis.
	ctx       context.Context
	terminate context.CancelFunc
	crashed   chan struct{}
	thaw      time.Time
}

func (s *scheduler) newProcess() *process {
	p := &process{s: s, crashed: make(chan struct{})}
	p.ctx, p.terminate = context.WithCancel(context.Background())
	return p
}

func (p *process) crash() {
	p.terminate()
	if !sched.Closed(p.crashed) {
		close(p.crashed)
	}
}

func (p *process) freeze(d time.Duration) {
	p.thaw = p.s.now.Add(d)
	p.s.after(d, func() {})
}

func (p *process) frozen() bool { return p.s.now.Before(p.thaw) }

func (p *process) sleep(d time.Duration) bool { return sched.Sleep(p.ctx, p, d) }

func (p *process) Now() time.Time { return p.s.now }

func (p *process) Yield() { p.Wait() }

func (p *process) Go(f func()) {
	t := &coroutine{of: p}
	t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		f()
	})
	p.s.waiting = append(p.s.waiting, t)
}

func (p *process) AfterFunc(d time.Duration, f func()) func() bool {
	t := p.s.after(d, func() { p.Go(f) })
	return func() bool {
		pending := t.fire != nil
		t.fire = nil
		return pending
	}
}

func (p *process) Wait(channels ...<-chan struct{}) {
	p.s.current.channels = channels
	p.s.current.yield(struct{}{})
}
