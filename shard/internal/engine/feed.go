package engine

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Feed waits while this many records or bytes have yet to be taken.
const (
	maxQueued      = 2048
	maxQueuedBytes = 4 * wire.FrameSize
)

// A Batch is a run of records, such as those of one frame.
type Batch struct {
	Records wire.Records
	Count   int
	// First is the first record's ID, and the others count up from it.
	First wire.ID
	// Tries, if not nil, gives each record an ID and a past of its own.
	Tries    []Try
	Appended time.Time
	// Records that were routed from plain entries up to Ignore are passed over,
	// and so are those that are addressed to another than Group, if that is set.
	Ignore wire.ID
	Group  string

	// End is the position after the batch. Lost records went missing before it.
	End  wire.Position
	Lost uint64
}

// A Try is a record that may have been handed out before.
type Try struct {
	ID       wire.ID
	Attempts int
}

func (b *Batch) try(i int) Try {
	if b.Tries != nil {
		return b.Tries[i]
	}
	return Try{ID: wire.ID{Major: b.First.Major, Minor: b.First.Minor + uint64(i)}}
}

func (b *Batch) passesOver(ext wire.Ext) bool {
	if to := ext.Addressee(); to != "" {
		return b.Group != "" && to != b.Group
	}
	origin, ok := ext.Origin()
	return ok && origin.Compare(b.Ignore) <= 0
}

// batch is a Batch whose keys are in memory. Its Records shrink as they are taken.
type batch[S any] struct {
	Batch
	cells []*cell[S] // by record; nil for one that is passed over
	next  int
	// These are the records that have an idempotency key, in order.
	claims []claim
}

// Feed loads what the batches need and queues them. It first waits for room.
func (e *Engine[S]) Feed(ctx context.Context, batches ...Batch) error {
	e.mu.Lock()
	for !e.stopped && e.crowded() {
		e.changed.Wait()
	}
	stopped := e.stopped
	e.mu.Unlock()
	if stopped {
		return context.Canceled
	}

	e.feeding.Lock()
	defer e.feeding.Unlock()
	e.tidy()
	var missing []*cell[S]
	loaded, fed := make([]*batch[S], len(batches)), e.fed
	for i, b := range batches {
		fed += uint64(b.Count)
		loaded[i] = e.resolve(b, fed, &missing)
	}
	if err := e.load(ctx, missing); err != nil {
		return err
	}
	if err := e.dropRepeats(ctx, loaded); err != nil {
		return err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	e.feed, e.fed = append(e.feed, loaded...), fed
	e.hire()
	return nil
}

func (e *Engine[S]) crowded() bool {
	bytes := 0
	for _, b := range e.feed {
		bytes += len(b.Records)
	}
	return e.fed-e.taken >= maxQueued || bytes >= maxQueuedBytes
}

// resolve finds each record's cell, and keeps it in the cache until the lane
// is committed through record number end.
func (e *Engine[S]) resolve(from Batch, end uint64, missing *[]*cell[S]) *batch[S] {
	b := &batch[S]{Batch: from, cells: make([]*cell[S], from.Count)}
	var r wire.Record
	for i := 0; from.Records.Next(&r); i++ {
		if len(r.Ext) > 0 && b.passesOver(r.Ext) {
			continue
		}
		c := e.cell(r.Key, missing)
		if c.wanted, b.cells[i] = end, c; len(r.Ext) == 0 {
			continue
		}
		if id := r.Ext.IdempotencyKey(); id != "" {
			seen := wire.Seen{ID: b.try(i).ID, Key: c.key, Member: wire.SeenMember(c.key, id), At: r.Ext.Time(b.Appended)}
			b.claims = append(b.claims, claim{Seen: seen, index: i, end: end})
		}
	}
	return b
}

// takeFresh gives w the next record whose key is free, and parks those before it.
func (e *Engine[S]) takeFresh(w *worker[S]) bool {
	for len(e.feed) > 0 && !e.blocked() && !e.full() {
		b := e.feed[0]
		c := e.advance(b, &w.call)
		switch {
		case c == nil:
		case c.running || len(c.queue) > 0:
			c.queue = append(c.queue, e.park(c, w.call.letter()))
		default:
			w.cell, w.parked = c, nil
			return true
		}
	}
	return false
}

// advance moves the checkpoint over b's next record, which it puts into call.
func (e *Engine[S]) advance(b *batch[S], call *Call) (c *cell[S]) {
	if b.next == 0 {
		e.next.Lost += b.Lost
		e.next.Last = b.End
	}
	var r wire.Record
	if b.Records.Next(&r) {
		if c = b.cells[b.next]; c != nil {
			try := b.try(b.next)
			call.id, call.attempts, call.appended = try.ID, try.Attempts, b.Appended
			call.key, call.value, call.ext = c.key, r.Value, r.Ext
		}
		if len(b.claims) > 0 && b.claims[0].index == b.next {
			e.note(b.claims[0])
			b.claims = b.claims[1:]
		}
		b.next++
		e.taken++
	}
	e.steps++
	e.next.Checkpoint.Count = b.End.Count - uint64(b.Count-b.next)
	if len(b.Records) == 0 {
		if e.next.Checkpoint = b.End; e.Timed && b.Count > 0 {
			e.next.Arrivals = append(e.next.Arrivals, wire.Arrival{At: r.Ext.Time(b.Appended), Records: b.Count})
		}
		e.feed[0], e.feed = nil, e.feed[1:]
		e.changed.Broadcast()
	}
	return c
}
