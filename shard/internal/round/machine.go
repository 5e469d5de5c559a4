package round

import (
	"context"
	"sync"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// A Machine decides what is to be sent to one master. It does no I/O, starts no
// goroutine and reads no clock.
type Machine interface {
	// Next adds to a round, and returns when the machine needs a turn at the
	// latest, or zero. It also has one after each reply, job and wake-up.
	Next(*Round) time.Time
}

// A Round is one pipeline.
type Round struct {
	Now time.Time

	turns   []turn
	calls   []*resp.Call
	replies []func(now time.Time)
	// bytes is the size of the calls, but for those that are shared, which still grow.
	bytes  int
	shared map[SharedKey]*sharedCall
}

// A SharedKey says which machines can share a call: what it is for, and a key that it names.
type SharedKey struct{ Purpose, Key string }

type sharedCall struct {
	*resp.Call
	users int
}

func (r *Round) size() int {
	size := r.bytes
	for _, c := range r.shared {
		size += c.Size
	}
	return size
}

// A turn is one machine's part of a round's replies.
type turn struct {
	handle     *Handle
	first, end int
}

func (r *Round) reset(now time.Time) {
	clear(r.calls)
	clear(r.replies)
	clear(r.shared)
	*r = Round{Now: now, turns: r.turns[:0], calls: r.calls[:0], replies: r.replies[:0], shared: r.shared}
}

// Send adds a call. Done is called when that has its outcome, before the machine's next turn.
func (r *Round) Send(c *resp.Call, done func(now time.Time)) {
	c.Repeated = true
	r.calls, r.replies, r.bytes = append(r.calls, c), append(r.replies, done), r.bytes+c.Size
}

// Share is Send for a call that several machines add to. The first has start make it. Done gets the call,
// and how many machines had joined it before.
func (r *Round) Share(key SharedKey, start func() *resp.Call, done func(c *resp.Call, index int, now time.Time)) *resp.Call {
	c := r.shared[key]
	if c == nil {
		if r.shared == nil {
			r.shared = map[SharedKey]*sharedCall{}
		}
		c = &sharedCall{Call: start()}
		c.Repeated, r.shared[key], r.calls = true, c, append(r.calls, c.Call)
	}
	index := c.users
	c.users, r.replies = index+1, append(r.replies, func(now time.Time) { done(c.Call, index, now) })
	return c.Call
}

// Start runs a job off the loop, for what takes several round trips or runs a
// user's code. The job may not touch its machine, but done may.
func (r *Round) Start(job func(context.Context), done func(now time.Time)) {
	r.turns[len(r.turns)-1].handle.Start(job, done)
}

// A Handle is a machine's place in a loop. Its methods never wait, and may be
// called under any lock.
type Handle struct {
	loop    *Loop
	machine Machine
	lock    sync.Locker
	key     string
	ctx     context.Context
	// Stop ends the machine's turns and replies, and cancels its jobs.
	Stop context.CancelFunc

	// The loop's mutex guards these.
	queue                   *master
	inRound, woken, hurried bool
	alarm                   time.Time
	stopAlarm               func() bool
}

// Add enters a machine for the master of a key. The loop holds lock whenever it calls the machine.
func (l *Loop) Add(m Machine, lock sync.Locker, key string) *Handle {
	h := &Handle{loop: l, machine: m, lock: lock, key: key}
	h.ctx, h.Stop = context.WithCancel(l.ctx)
	return h
}

// Start is [Round.Start], for a job that follows from a reply.
func (h *Handle) Start(job func(context.Context), done func(now time.Time)) {
	h.loop.running.Go(h.loop.scheduler, func() {
		job(h.ctx)
		h.deliver(h.loop.scheduler.Now(), done)
		h.Wake()
	})
}

// Wake gives the machine a turn in the next round.
func (h *Handle) Wake() { h.wake(false) }

// Hurry is Wake, but that round starts without a pause.
func (h *Handle) Hurry() { h.wake(true) }

// Hasten is Hurry if half the linger has passed since the last round.
func (h *Handle) Hasten() {
	l := h.loop
	l.mu.Lock()
	ripe := h.queue != nil && l.scheduler.Now().Sub(h.queue.began) >= l.linger/2
	l.mu.Unlock()
	if ripe {
		h.Hurry()
	}
}

func (h *Handle) wake(hurry bool) {
	l := h.loop
	name := l.client.Master(h.key)
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.inRound {
		h.woken, h.hurried = true, h.hurried || hurry
	} else {
		l.enqueue(h, name, hurry)
	}
}

func (h *Handle) turn(r *Round) {
	h.lock.Lock()
	defer h.lock.Unlock()
	first := len(r.replies)
	r.turns = append(r.turns, turn{h, first, first})
	if h.ctx.Err() == nil {
		h.setAlarm(h.machine.Next(r), r.Now)
		r.turns[len(r.turns)-1].end = len(r.replies)
	}
}

// setAlarm leaves an earlier alarm as it is: a needless turn is cheaper than a timer.
func (h *Handle) setAlarm(at, now time.Time) {
	l := h.loop
	l.mu.Lock()
	defer l.mu.Unlock()
	if at.IsZero() || !h.alarm.IsZero() && !at.Before(h.alarm) {
		return
	}
	if h.stopAlarm != nil {
		h.stopAlarm()
	}
	h.alarm, h.stopAlarm = at, l.scheduler.AfterFunc(at.Sub(now), func() {
		l.mu.Lock()
		h.alarm = time.Time{}
		l.mu.Unlock()
		h.Wake()
	})
}

func (h *Handle) deliver(now time.Time, replies ...func(time.Time)) {
	h.lock.Lock()
	defer h.lock.Unlock()
	for _, done := range replies {
		if h.ctx.Err() == nil {
			done(now)
		}
	}
}

// finish ends the machine's part in a round.
func (h *Handle) finish(replies []func(time.Time), now time.Time) {
	if len(replies) > 0 {
		h.deliver(now, replies...)
	}
	l := h.loop
	name := l.client.Master(h.key)
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.woken || len(replies) > 0 {
		l.enqueue(h, name, h.hurried)
	}
	h.inRound, h.woken, h.hurried = false, false, false
}

// Earliest returns the first of some times that are not zero.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// Tick returns the next multiple of a period, so that what many machines do
// now and then shares a round.
func Tick(now time.Time, period time.Duration) time.Time {
	return now.Add(period - time.Duration(now.UnixNano())%period)
}
