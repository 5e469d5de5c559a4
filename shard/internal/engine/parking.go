package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// parking is the records that the checkpoint has passed but that are unfinished.
type parking[S any] struct {
	// ready are the cells whose first parked record may run now.
	ready       []*cell[S]
	held        map[wire.ID]*parked[S]
	onTrial     []wire.ID
	parkedBytes int
}

type parked[S any] struct {
	wire.Letter
	cell *cell[S]

	saved   bool // is in Redis, or in a Cut
	touched bool // is in the ledger
	gone    bool
	dropped bool // is to go when its running call ends
}

func (p *parked[S]) size() int {
	const overhead = 256
	return overhead + len(p.Key) + len(p.Value) + len(p.Ext)
}

func (c *Call) letter() wire.Letter {
	return wire.Letter{
		ID: c.id, Created: c.Time(), Attempts: c.attempts,
		Key: []byte(c.key), Value: bytes.Clone(c.value), Ext: bytes.Clone(c.ext),
	}
}

// blocked reports whether fresh records must wait for parked ones to finish.
func (e *Engine[S]) blocked() bool { return e.parkedBytes >= e.ParkedBytes }

func (e *Engine[S]) park(c *cell[S], l wire.Letter) *parked[S] {
	p := &parked[S]{Letter: l, cell: c}
	e.parkedBytes += p.size()
	e.touch(p)
	return p
}

// parkRunning makes w's record the first of its key's queue, if it is not yet.
func (e *Engine[S]) parkRunning(w *worker[S]) *parked[S] {
	if w.parked == nil {
		w.parked = e.park(w.cell, w.call.letter())
		w.cell.queue = slices.Insert(w.cell.queue, 0, w.parked)
	}
	return w.parked
}

// unpark removes the first of c's queue.
func (e *Engine[S]) unpark(c *cell[S]) {
	p := c.queue[0]
	c.queue[0], c.queue = nil, c.queue[1:]
	p.gone = true
	e.parkedBytes -= p.size()
	delete(e.held, p.ID)
	e.touch(p)
}

// resume lets c's next parked record run.
func (e *Engine[S]) resume(c *cell[S]) {
	if len(c.queue) > 0 {
		e.ready = append(e.ready, c)
	}
}

func (e *Engine[S]) takeParked(w *worker[S]) bool {
	if len(e.ready) == 0 {
		return false
	}
	c := e.ready[0]
	e.ready[0], e.ready = nil, e.ready[1:]
	p := c.queue[0]
	w.cell, w.parked = c, p
	w.call.id, w.call.attempts, w.call.appended = p.ID, p.Attempts, p.Created
	w.call.key, w.call.value, w.call.ext = c.key, p.Value, p.Ext
	return true
}

func (e *Engine[S]) fail(w *worker[S], err error) {
	p := e.parkRunning(w)
	e.release(w)
	p.Fail(err)
	e.next.Failed++
	switch {
	case p.dropped:
		e.unpark(p.cell)
		e.resume(p.cell)
	case IsPermanent(err):
		e.skip(p)
	case p.Attempts >= e.Attempts && e.Skip:
		e.skip(p)
	default:
		if p.Attempts >= e.Attempts {
			e.hold(p)
		}
		e.touch(p)
		e.retryLater(p.cell, e.Backoff(p.Attempts))
	}
}

// skip gives up on p and lets its key go on.
func (e *Engine[S]) skip(p *parked[S]) {
	p.Held = false
	e.next.Dead = append(e.next.Dead, p.Letter)
	e.unpark(p.cell)
	e.resume(p.cell)
}

// hold lists p as dead and keeps its key waiting.
func (e *Engine[S]) hold(p *parked[S]) {
	if !p.Held {
		p.Held = true
		e.next.Held = append(e.next.Held, p.Letter)
		e.touch(p)
	}
	e.held[p.ID] = p
}

func (e *Engine[S]) retryLater(c *cell[S], pause time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(pause, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if c.retry == timer {
			c.retry = nil
			e.resume(c)
			e.hire()
		}
	})
	c.retry = timer
}

// Restore takes over the records that an earlier owner parked. It must come
// before the first Feed. Held ones that an operator has dropped since are not
// called again. If careful, the first calls are trials.
func (e *Engine[S]) Restore(ctx context.Context, letters []wire.Letter, dropped map[wire.ID]bool, careful bool) error {
	// A letter that was tried is the first of its key, even if a revived one is older.
	tried := func(l wire.Letter) int { return min(l.Attempts+l.Trials, 1) }
	slices.SortFunc(letters, func(a, b wire.Letter) int { return cmp.Or(tried(b)-tried(a), a.ID.Compare(b.ID)) })
	return e.admit(ctx, letters, func(cells []*cell[S]) {
		if careful {
			e.careful = carefulTime
		}
		var firsts []*parked[S]
		for i, c := range cells {
			p := &parked[S]{Letter: letters[i], cell: c, saved: true}
			e.parkedBytes += p.size()
			if c.queue = append(c.queue, p); len(c.queue) == 1 {
				firsts = append(firsts, p)
			}
		}
		// What was running when the last owner ended goes first: see ledger.first.
		slices.SortFunc(firsts, func(a, b *parked[S]) int { return cmp.Or(a.Attempts-b.Attempts, a.ID.Compare(b.ID)) })
		for _, p := range firsts {
			switch {
			case p.Held && dropped[p.ID]:
				e.unpark(p.cell)
			case p.Trials >= maxTrials:
				e.convict(p)
				continue
			case p.Held:
				e.hold(p)
			}
			e.resume(p.cell)
		}
		e.steps += min(len(cells), 1) // what is held is to be counted anew
		e.ripen()
	})
}

// Revive queues a record that was skipped behind whatever its key has parked.
func (e *Engine[S]) Revive(ctx context.Context, l wire.Letter) error {
	return e.admit(ctx, []wire.Letter{l}, func(cells []*cell[S]) {
		c := cells[0]
		l.Forgive()
		if c.queue = append(c.queue, e.park(c, l)); len(c.queue) == 1 && !c.running {
			e.resume(c)
		}
	})
}

// admit loads the letters' cells and calls queue with them, under e.mu.
func (e *Engine[S]) admit(ctx context.Context, letters []wire.Letter, queue func([]*cell[S])) error {
	e.feeding.Lock()
	defer e.feeding.Unlock()
	var missing []*cell[S]
	cells := make([]*cell[S], len(letters))
	for i, l := range letters {
		cells[i] = e.cell(l.Key, &missing)
	}
	if err := e.load(ctx, missing); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	queue(cells)
	e.hire()
	return nil
}

// Release ends the hold on a record: it is dropped, or else tried afresh at
// once. A record that is no longer held is left alone.
func (e *Engine[S]) Release(id wire.ID, drop bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.steps++ // the request itself is to be committed
	p := e.held[id]
	if p == nil {
		return
	}
	c := p.cell
	delete(e.held, id)
	p.Forgive()
	e.touch(p)
	if c.running {
		p.dropped = drop
		return
	}
	c.retry = nil
	e.ready = slices.DeleteFunc(e.ready, func(r *cell[S]) bool { return r == c })
	if drop {
		e.unpark(c)
	}
	e.resume(c)
	e.hire()
}
