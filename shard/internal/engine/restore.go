package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Backlog is what a shard's earlier owners have left.
type Backlog struct {
	Parked []wire.Message
	// Dropped are held records that an operator has given up since. They are not called again.
	Dropped map[wire.ID]bool
	// Unread counts the records after the checkpoint.
	Unread int
	// Deaths counts the owners that have died since one made progress.
	Deaths int
	// Timers is how many wait, and Now the time on Redis's clock.
	Timers int
	Now    time.Time
}

func (e *engine[S]) Restore(b Backlog) {
	e.mu.Lock()
	e.timers.count, e.timers.clock = b.Timers, wire.MicrosOf(b.Now)
	if b.Deaths > 0 {
		e.pending.maxSteps = warySteps
	}
	e.mu.Unlock()
	// A record that was tried is the first of its key, even if a revived one is older. A timer's ID puts it next.
	tries := func(m wire.Message) int { return min(m.Attempts+m.Crashes, 1) }
	slices.SortFunc(b.Parked, func(a, b wire.Message) int { return cmp.Or(tries(b)-tries(a), a.ID.Compare(b.ID)) })
	e.receive(b.Parked, func(cells []*cell[S]) {
		for i, c := range cells {
			p := &parked[S]{Message: b.Parked[i], cell: c, saved: true}
			e.parking.bytes += p.size()
			c.awaited = true
			if p.after() != (wire.ID{}) && !tried(&p.Message) {
				c.deferred = append(c.deferred, p)
				continue
			}
			for len(c.deferred) > 0 && c.deferred[0].precedes(p.Ext) {
				c.queue = append(c.queue, c.nextDeferred())
			}
			c.queue = append(c.queue, p)
		}
		var firsts, deferred []*parked[S]
		for i, c := range cells {
			deferred = append(deferred, c.deferred...)
			c.deferred = nil
			if len(c.queue) > 0 && c.queue[0].ID == b.Parked[i].ID {
				firsts = append(firsts, c.queue[0])
			}
		}
		// What was running when the last owner ended goes first: see pool.first.
		slices.SortFunc(firsts, func(a, b *parked[S]) int { return cmp.Or(a.Attempts-b.Attempts, a.ID.Compare(b.ID)) })
		for _, p := range firsts {
			e.restoreKey(p, b)
		}
		for _, p := range deferred {
			e.addDeferred(p)
		}
		e.search = newSearch(b.Deaths, b.Unread+len(cells)-e.parking.heldRecords())
		e.pending.steps += min(len(cells), 1) // what is held is to be counted anew
	})
}

// restoreKey decides on the first of a key's queue.
func (e *engine[S]) restoreKey(p *parked[S], b Backlog) {
	switch {
	case p.Held && b.Dropped[p.ID]:
		e.unpark(p.cell)
	case p.fatal(b.Deaths):
		e.giveUp(p, e.cfg.Scheduler.Now())
		return
	case p.Held:
		e.hold(p)
	}
	e.resume(p.cell)
}

func (e *engine[S]) Answer(requests ...wire.Request) {
	var revived []wire.Message
	for _, r := range requests {
		if r.Action == wire.Revive {
			r.Message.Reset()
			revived = append(revived, r.Message)
		}
	}
	e.receive(revived, func(cells []*cell[S]) {
		for i, c := range cells {
			c.awaited = true
			e.enqueue(e.park(c, revived[i]))
		}
		for _, r := range requests {
			if p := e.parking.held[r.Message.ID]; p != nil && r.Action != wire.Revive {
				e.endHold(p, r.Action == wire.Drop)
			}
			e.pending.changes.Answered = append(e.pending.changes.Answered, r.Ref)
			e.pending.steps++
		}
	})
}

// endHold drops a held record, or else has it tried afresh at once.
func (e *engine[S]) endHold(p *parked[S], drop bool) {
	c := p.cell
	c.awaited = true
	delete(e.parking.held, p.ID)
	p.Reset()
	e.touch(p)
	if c.part != nil {
		p.dropped = drop
		return
	}
	e.unready(c)
	if drop {
		e.unpark(c)
	}
	e.resume(c)
}
