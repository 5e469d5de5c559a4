package engine

import (
	"cmp"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// parking is the records that the checkpoint has passed but that are unfinished.
type parking[S any] struct {
	// ready are the cells whose first parked record or timer may run now.
	ready []*cell[S]
	// cells has every one with parked records, and some that had. Those of fetching wait for a stub's records.
	cells, fetching []*cell[S]
	// deferring has every cell with deferred records, and some that had.
	deferring []*cell[S]
	// awaited is the last plain entry that those wait for, and routed the last that none need.
	awaited, routed wire.ID
	held            map[wire.ID]*parked[S]
	// bytes is the size of those that are in memory.
	bytes int
}

// heldRecords counts the held records and those behind them.
func (p *parking[S]) heldRecords() (n int) {
	for _, held := range p.held {
		for _, behind := range held.cell.queue {
			n += behind.count()
		}
	}
	return n
}

// describeParked returns what status tells of the parked records. It forgets the cells that no longer have any.
func (e *engine[S]) describeParked() wire.Parked {
	all := wire.Parked{HeldKeys: len(e.parking.held), HeldRecords: e.parking.heldRecords()}
	heldBytes := 0
	e.parking.cells = slices.DeleteFunc(e.parking.cells, func(c *cell[S]) bool {
		since := &all.Since
		if len(c.queue) > 0 && c.queue[0].Held {
			since = &all.HeldSince
			for i := 0; i < len(c.queue) && e.blocked(); i++ {
				heldBytes += c.queue[i].size()
			}
		}
		if len(c.queue) > 0 {
			*since = min(cmp.Or(*since, wire.Never), c.queue[0].since())
		}
		if len(c.deferred) > 0 {
			all.Since = min(cmp.Or(all.Since, wire.Never), c.deferred[0].since())
		}
		c.listed = len(c.queue)+len(c.deferred) > 0
		return !c.listed
	})
	all.Jammed = heldBytes >= e.policy.ParkedBytes
	return all
}

type parked[S any] struct {
	kept
	cell *cell[S]

	saved   bool // is in Redis, or in a Cut
	touched bool // has changed since the last Cut
	gone    bool
	dropped bool // is to go when its running call ends
	loading bool // is a stub whose records are on their way
}

// size is what k counts against the budget.
func (k *kept) size() int {
	if k.run != nil {
		return 0
	}
	return k.Size()
}

// since returns when k reached Redis.
func (k *kept) since() wire.Micros {
	return wire.Arrived(wire.MicrosOf(k.oldest()), wire.Micros(k.ID.Major))
}

// tried reports whether a call for m has failed, or has never ended.
func tried(m *wire.Message) bool { return m.Attempts+m.Crashes > 0 }

// leads reports whether k stays the first of its key, whatever its ID and time.
func (k *kept) leads() bool { return tried(&k.Message) || k.Ext.Timer() != "" }

// blocked reports whether fresh records must wait for parked ones to finish.
func (e *engine[S]) blocked() bool { return e.parking.bytes >= e.policy.ParkedBytes }

func (e *engine[S]) park(c *cell[S], m wire.Message) *parked[S] {
	p := e.keep(c, kept{Message: m})
	e.pending.changes.Growth += p.size()
	e.touch(p)
	return p
}

func (e *engine[S]) keep(c *cell[S], k kept) *parked[S] {
	if !c.listed {
		c.listed, e.parking.cells = true, append(e.parking.cells, c)
	}
	e.parking.bytes += k.size()
	return &parked[S]{kept: k, cell: c}
}

// parkPart makes a running part's records the first of its key's queue, as far as they are not yet.
func (e *engine[S]) parkPart(p *part[S]) {
	var fresh []*parked[S]
	n := 0
	for call := range p.calls() {
		n++
		if n > p.parked {
			fresh = append(fresh, e.park(p.cell, call.message(p.key)))
		}
	}
	p.cell.queue, p.parked = slices.Insert(p.cell.queue, p.parked, fresh...), p.records
}

// enqueue puts p behind whatever its key has parked.
func (e *engine[S]) enqueue(p *parked[S]) {
	c := p.cell
	c.queue = append(c.queue, p)
	if len(c.queue) == 1 {
		e.resume(c)
	}
}

// unpark removes the first of c's queue.
func (e *engine[S]) unpark(c *cell[S]) {
	p := c.queue[0]
	c.queue[0], c.queue = nil, c.queue[1:]
	p.gone = true
	e.parking.bytes -= p.size()
	e.pending.changes.Growth -= p.size()
	delete(e.parking.held, p.ID)
	e.touch(p)
}

// resume lists c for a batch, if it is free and has a record or a timer to run.
func (e *engine[S]) resume(c *cell[S]) {
	if (len(c.queue) > 0 || e.due(c)) && c.part == nil && !c.ready {
		c.ready, e.parking.ready = true, append(e.parking.ready, c)
	}
}

// unready takes back a resume, and ends a pause before a retry.
func (e *engine[S]) unready(c *cell[S]) {
	c.backoffs++
	if c.ready {
		c.ready, e.parking.ready = false, slices.DeleteFunc(e.parking.ready, func(r *cell[S]) bool { return r == c })
		e.unwake(c)
	}
}

// takeParked gives w the first records of the keys that are ready.
func (e *engine[S]) takeParked(w *worker[S]) {
	for w.room > 0 && len(w.parts) < w.keys && len(e.parking.ready) > 0 && !e.search.windowFull() {
		c := e.parking.ready[0]
		runs := c.part == nil && e.fire(c) && e.inMemory(c)
		suspect := runs && c.queue[0].Crashes > 0
		if runs && (suspect || c.alone) {
			if len(w.calls) > 0 {
				return
			}
			w.room, w.suspect = 1, suspect
		}
		e.parking.ready[0], e.parking.ready, c.ready = nil, e.parking.ready[1:], false
		e.unwake(c)
		if runs {
			e.takeQueue(w, c)
		}
	}
}

func (e *engine[S]) takeQueue(w *worker[S], c *cell[S]) {
	if tried(&c.queue[0].Message) {
		c.limit = 1
	}
	for i, p := range c.queue {
		at := p.Ext.Time(p.Created)
		if i > 0 && (w.room == 0 || i == c.limit || p.leads() || p.run != nil || e.timerFirst(c, wire.MicrosOf(at)) || !c.part.spans(at) || e.search.windowFull()) {
			return
		}
		*w.spare() = Call{id: p.ID, attempts: int32(p.Attempts), time: at, value: p.Value, ext: p.Ext}
		part := w.add(c)
		part.parked, part.fired = i+1, part.fired || p.Ext.Timer() != ""
		w.room--
		e.search.taken++
	}
}
