package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Backlog is what a shard's earlier owners have left.
type Backlog struct {
	// Budget is how many bytes of parked records it holds. Stubs stand for the others.
	Budget int
	// Dropped are held records that an operator has given up since. They are not called again.
	Dropped map[wire.ID]bool
	// Unread counts the records after the checkpoint.
	Unread int
	// Deaths counts the owners that have died since one made progress.
	Deaths int
	// Timers is how many wait, and Now the time on Redis's clock.
	Timers int
	Now    time.Time

	keys           []*parkedKey
	byKey          map[string]*parkedKey
	records, bytes int
}

// A parkedKey has a key's records as its cell will.
type parkedKey struct {
	name            string
	queue, deferred []kept
}

// Park adds a parked record. Those of a key come in the order of their IDs, which puts a timer first.
func (b *Backlog) Park(m wire.Message) {
	key := b.byKey[string(m.Key)]
	if key == nil {
		if b.byKey == nil {
			b.byKey = map[string]*parkedKey{}
		}
		key = &parkedKey{name: string(m.Key)}
		b.byKey[key.name], b.keys = key, append(b.keys, key)
	}
	k := kept{Message: m}
	if b.bytes >= b.Budget && !k.leads() {
		k.shrink()
	}
	b.records, b.bytes = b.records+1, b.bytes+k.size()
	key.add(k)
}

// Parks reports whether there are parked records.
func (b *Backlog) Parks() bool { return b.records > 0 }

func (key *parkedKey) add(k kept) {
	switch {
	case tried(&k.Message): // it stays the first, even if a revived one is older
		for i := range key.queue {
			key.queue[i].apart = true
		}
		key.queue = slices.Insert(key.queue, 0, k)
	case k.after() != wire.ID{}:
		key.deferred = appendKept(key.deferred, k)
	default:
		for len(key.deferred) > 0 && key.deferred[0].precedes(k.Ext) {
			key.queue, key.deferred = append(key.queue, key.deferred[0]), key.deferred[1:]
		}
		key.queue = appendKept(key.queue, k)
	}
}

func appendKept(queue []kept, k kept) []kept {
	if n := len(queue); n > 0 && queue[n-1].join(&k) {
		return queue
	}
	return append(queue, k)
}

func (e *engine[S]) Restore(b *Backlog) {
	e.mu.Lock()
	e.timers.count, e.timers.clock = b.Timers, wire.MicrosOf(b.Now)
	if b.Deaths > 0 {
		e.pending.maxSteps = warySteps
	}
	e.mu.Unlock()
	keys := make([]string, len(b.keys))
	for i, key := range b.keys {
		keys[i] = key.name
	}
	e.receive(keys, func(cells []*cell[S]) {
		var firsts []*parked[S]
		for i, c := range cells {
			c.awaited = true
			for _, k := range b.keys[i].queue {
				c.queue = append(c.queue, e.restored(c, k))
			}
			for _, k := range b.keys[i].deferred {
				e.addDeferred(e.restored(c, k))
			}
			firsts = append(firsts, c.queue[:min(1, len(c.queue))]...)
		}
		// What was running when the last owner ended goes first: see pool.first.
		slices.SortFunc(firsts, func(a, b *parked[S]) int { return cmp.Or(a.Attempts-b.Attempts, a.ID.Compare(b.ID)) })
		for _, p := range firsts {
			e.restoreKey(p, b)
		}
		e.search = newSearch(b.Deaths, b.Unread+b.records-e.parking.heldRecords())
		e.pending.steps += min(len(cells), 1) // what is held is to be counted anew
	})
}

func (e *engine[S]) restored(c *cell[S], k kept) *parked[S] {
	p := e.keep(c, k)
	p.saved = true
	return p
}

// restoreKey decides on the first of a key's queue.
func (e *engine[S]) restoreKey(p *parked[S], b *Backlog) {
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
	var keys []string
	for _, r := range requests {
		if r.Action == wire.Revive {
			r.Message.Reset()
			revived, keys = append(revived, r.Message), append(keys, string(r.Message.Key))
		}
	}
	e.receive(keys, func(cells []*cell[S]) {
		for i, c := range cells {
			c.awaited = true
			p := e.park(c, revived[i])
			p.apart = true
			e.enqueue(p)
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
