package engine

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A key's timers lie in its cell, beside its state. One that is due goes to the front
// of the key's queue, before the first record that is not older, and is then a
// parked record like any other. The owner wakes the keys that have no record to come.

type timers[S any] struct {
	// count is of the whole shard, and dirty are the cells whose timers are to be written.
	count int
	dirty []*cell[S]

	// Every record that was stored before horizon has been taken.
	horizon wire.Micros
	// frame is when the latest record's frame was stored, and clock the latest time that Redis is known to have reached.
	frame, clock wire.Micros
	// While watermark is ahead, the checkpoint has yet to reach its count, and a later one waits as latest.
	watermark, latest wire.Watermark
	ahead             bool
	// measured is when the latest was found. Since then the shard has waited so many pulses for
	// the next, and since the last of those it has parked so many records.
	measured       wire.Micros
	pulses, parked int

	// waiting are the cells whose next record comes after a timer that the horizon has yet to reach.
	waiting []*cell[S]
	// woken counts the cells that are ready for Wake's sake. If there are more, wakeCut is the Cut that has the last of these.
	woken   int
	more    bool
	wakeCut uint64
}

// horizon moves on with the frames, unless plain entries from before them may follow.
func (e *engine[S]) horizon() wire.Micros {
	t := &e.timers
	for _, watermark := range [...]*wire.Watermark{&t.watermark, &t.latest} {
		if t.frame > watermark.RoutedAt {
			t.horizon = max(t.horizon, min(t.frame, watermark.Clear))
		}
	}
	return t.horizon
}

// watermarkLead is how long before a backlog's frames pass the latest watermark the next is fetched.
// Without it, the records that follow a timer would be parked for a round trip.
const watermarkLead wire.Micros = 250_000

func (t *timers[S]) runsOut() bool {
	return t.frame > t.latest.RoutedAt && t.frame+watermarkLead > t.latest.Clear
}

// hasWatermark reports whether the checkpoint has far to go to the last one.
func (t *timers[S]) hasWatermark() bool { return t.ahead && !t.runsOut() }

// awaitsWatermark reports whether to take no more records until the next one, which is on its way. That delays
// other keys for a round trip, so it does only once many have been parked for want of one. If none
// comes, each pulse lets twice as many through.
func (e *engine[S]) awaitsWatermark() bool {
	t := &e.timers
	return len(t.waiting) > 0 && t.parked>>t.pulses > e.policy.Queued/32 && t.measured < t.frame && !t.hasWatermark()
}

// afterTimer reports whether a fresh record comes after its key's first timer.
func (e *engine[S]) afterTimer(c *cell[S], call *Call) bool {
	t := &e.timers
	if len(call.ext) == 0 { // as for most, which so have the time of their frame
		return e.timerFirst(c, t.frame)
	}
	stored := wire.MicrosOf(call.Time())
	// The router keeps the order of plain entries, whose IDs are times unless their producer chose them.
	if call.ext.Routed() && stored <= t.frame && !e.competing {
		t.horizon = max(t.horizon, stored)
	}
	return e.timerFirst(c, stored)
}

func (e *engine[S]) timerFirst(c *cell[S], stored wire.Micros) bool {
	return c.timers.First() <= min(stored, e.timers.clock) && !e.competing
}

func (e *engine[S]) due(c *cell[S]) bool { return len(c.timers) > 0 && c.timers.First() <= e.horizon() }

// fire puts a free key's first timer at the front of its queue, if its turn has come.
// It reports whether the key has a record that may run.
func (e *engine[S]) fire(c *cell[S]) bool {
	at := c.timers.First()
	older := func(p *parked[S]) bool { return wire.MicrosOf(p.oldest()) < at }
	due := e.due(c)
	switch queued := len(c.queue) > 0; {
	case queued && (c.queue[0].leads() || !e.timerFirst(c, wire.MicrosOf(c.queue[0].Created))):
		return true
	case !due && queued:
		if !c.waiting {
			c.waiting, e.timers.waiting = true, append(e.timers.waiting, c)
		}
		e.host.OnStatus(false)
		return false
	case !due || slices.ContainsFunc(c.queue, older) || slices.ContainsFunc(c.deferred, older):
		return queued
	case c.expires():
		e.expire(c)
		return e.fire(c)
	}
	c.queue = slices.Insert(c.queue, 0, e.park(c, c.timers[0].Message(c.key)))
	e.setTimers(c, c.timers[1:])
	return true
}

func (e *engine[S]) setTimers(c *cell[S], timers wire.Timers) {
	e.timers.count += len(timers) - len(c.timers)
	e.pending.changes.Growth += itemBytes*(len(timers)-len(c.timers)) + timers.Size() - c.timers.Size()
	e.cache.bytes -= e.weight(c)
	c.timers = timers
	e.cache.bytes += e.weight(c)
	if timers.First() <= e.timers.clock+wire.Micros(e.policy.CommitEvery.Microseconds()) { // the owner learns of it by its commit
		e.pending.needed = true
	}
	e.touchTimers(c)
}

func (e *engine[S]) touchTimers(c *cell[S]) {
	e.pending.steps++
	if !c.retimed {
		c.retimed, e.timers.dirty = true, append(e.timers.dirty, c)
		e.pending.items, e.pending.bytes = e.pending.items+1, e.pending.bytes+c.timers.Size()
	}
}

func (e *engine[S]) cutTimers(changes *wire.Changes) {
	for _, c := range e.timers.dirty {
		change := wire.TimerChange{Key: c.key, Timers: c.timers, Wake: c.timers.First()}
		if len(c.queue)+len(c.deferred) > 0 {
			change.Wake = wire.Never
		}
		changes.Timers, c.retimed, c.cut = append(changes.Timers, change), false, e.pending.cuts
	}
	e.timers.dirty, changes.TimerCount = nil, e.timers.count
}

func (e *engine[S]) SetWatermark(watermark wire.Watermark, now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := &e.timers
	t.latest, t.clock = watermark, max(t.clock, wire.MicrosOf(now))
	t.measured, t.pulses, t.parked = t.clock, 0, 0
	if !t.ahead {
		t.watermark, t.ahead = watermark, true
	}
	e.reachWatermark()
	e.resumeWaiting()
	e.startWorker()
}

// reachWatermark enters the watermark if the checkpoint has come to it.
func (e *engine[S]) reachWatermark() {
	for t := &e.timers; t.ahead && e.pending.changes.Checkpoint.Count >= t.watermark.Count; {
		t.horizon = max(t.horizon, t.watermark.Clear)
		e.routed(t.watermark.Through, t.watermark.Named)
		t.watermark, t.ahead = t.latest, t.watermark != t.latest
		e.resumeWaiting()
		e.host.OnStatus(false)
	}
}

func (e *engine[S]) resumeWaiting() {
	e.timers.waiting = slices.DeleteFunc(e.timers.waiting, func(c *cell[S]) bool {
		c.waiting = len(c.queue) > 0 && len(c.timers) > 0 && !e.due(c)
		if e.due(c) && len(c.queue) > 0 && !c.queue[0].leads() {
			e.resume(c)
		}
		return !c.waiting
	})
}

func (e *engine[S]) Wake(keys []string, more bool) {
	e.receive(keys, func(cells []*cell[S]) {
		for _, c := range cells {
			if len(c.timers) == 0 && c.stored > 0 { // its state is from before there was a time to live
				e.expireAfter(c, e.timers.clock)
			}
			if c.part != nil || len(c.queue)+len(c.deferred) > 0 || !e.due(c) {
				e.touchTimers(c) // the Store's time for it is out of date
			} else if !c.woken {
				c.woken = true
				e.timers.woken++
				e.resume(c)
			}
		}
		e.timers.more = more
		e.endWake()
	})
}

// unwake is for a cell that has left the ready ones.
func (e *engine[S]) unwake(c *cell[S]) {
	if c.woken {
		t := &e.timers
		e.touchTimers(c)
		c.woken, t.woken = false, t.woken-1
		e.endWake()
	}
}

func (e *engine[S]) endWake() {
	switch t := &e.timers; {
	case t.woken > 0:
	case t.more:
		t.wakeCut = e.pending.cuts + uint64(min(e.pending.steps, 1))
		e.needCommit()
	default:
		e.host.OnStatus(false)
	}
}

func (e *engine[S]) waking() bool {
	return e.input.arriving > 0 || e.timers.woken > 0 || e.pending.commits < e.timers.wakeCut
}
