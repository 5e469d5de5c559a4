package engine

import (
	"context"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Feed waits while this many records or bytes have yet to be taken.
const (
	maxQueued      = 2048
	maxQueuedBytes = 4 * wire.FrameSize
)

// maxLoad is how many states are loaded at once. A frame can name far more keys,
// whose states together would be many times its size.
const maxLoad = 1024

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

	// beyond counts the records that were split off, and come before End too.
	beyond int
}

// split leaves b its first n records, and returns a batch of the others, rest.
func (b *Batch) split(n int, rest wire.Records) Batch {
	tail := *b
	tail.Records, tail.Count, tail.First, tail.Lost = rest, b.Count-n, b.try(n).ID, 0
	if b.Tries != nil {
		tail.Tries = b.Tries[n:]
	}
	b.Records, b.Count, b.beyond = b.Records[:len(b.Records)-len(rest)], n, tail.Count
	return tail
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

// Feed loads what the batches need and queues them, as there is room. After an
// error, their first records may be queued.
func (e *Engine[S]) Feed(ctx context.Context, batches ...Batch) (err error) {
	for len(batches) > 0 && err == nil {
		if !e.awaitRoom() {
			return context.Canceled
		}
		batches, err = e.feedSome(ctx, batches)
	}
	return err
}

// awaitRoom reports false if the engine stops first.
func (e *Engine[S]) awaitRoom() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for !e.stopped && e.crowded() {
		e.changed.Wait()
	}
	return !e.stopped
}

// feedSome queues some records after one load, and returns the rest.
func (e *Engine[S]) feedSome(ctx context.Context, batches []Batch) ([]Batch, error) {
	e.feeding.Lock()
	defer e.feeding.Unlock()
	e.tidy()
	var missing []*cell[S]
	var loaded []*batch[S]
	fed := e.fed
	for len(batches) > 0 && fed-e.fed < maxQueued && !e.enough(missing) {
		b, rest := e.resolve(batches[0], fed, &missing)
		if batches = batches[1:]; len(rest) > 0 {
			batches = slices.Concat([]Batch{b.split(len(b.cells), rest)}, batches)
		}
		loaded, fed = append(loaded, b), fed+uint64(b.Count)
	}
	if err := e.load(ctx, missing); err != nil {
		return nil, err
	}
	if err := e.dropRepeats(ctx, loaded); err != nil {
		return nil, err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	e.feed, e.fed = append(e.feed, loaded...), fed
	e.hire()
	return batches, nil
}

func (e *Engine[S]) enough(missing []*cell[S]) bool { return len(missing) >= maxLoad && !e.whole }

func (e *Engine[S]) crowded() bool {
	bytes := 0
	for _, b := range e.feed {
		bytes += len(b.Records)
	}
	// A record keeps its key in the cache until it is committed.
	pinning := e.cached > e.share() && e.fed-e.committed >= maxLoad
	return e.fed-e.taken >= maxQueued || bytes >= maxQueuedBytes || pinning
}

// resolve finds each record's cell until enough are missing, and returns the
// records that it did not get to. A cell stays in the cache until its record is
// committed; fed records come before the batch.
func (e *Engine[S]) resolve(from Batch, fed uint64, missing *[]*cell[S]) (*batch[S], wire.Records) {
	b := &batch[S]{Batch: from, cells: make([]*cell[S], from.Count)}
	var r wire.Record
	i := 0
	for ; !e.enough(*missing) && from.Records.Next(&r); i++ {
		if len(r.Ext) > 0 && b.passesOver(r.Ext) {
			continue
		}
		c, end := e.cell(r.Key, missing), fed+uint64(i)+1
		if c.wanted, b.cells[i] = end, c; len(r.Ext) == 0 {
			continue
		}
		if id := r.Ext.IdempotencyKey(); id != "" {
			seen := wire.Seen{ID: b.try(i).ID, Key: c.key, Member: wire.SeenMember(c.key, id), At: r.Ext.Time(b.Appended)}
			b.claims = append(b.claims, claim{Seen: seen, index: i, end: end})
		}
	}
	b.cells = b.cells[:i]
	return b, from.Records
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
	e.next.Checkpoint.Count = b.End.Count - uint64(b.Count-b.next+b.beyond)
	if len(b.Records) == 0 {
		if b.beyond == 0 {
			e.next.Checkpoint = b.End
		}
		if e.Timed && b.Count > 0 {
			e.next.Arrivals = append(e.next.Arrivals, wire.Arrival{At: r.Ext.Time(b.Appended), Records: b.Count})
		}
		e.feed[0], e.feed = nil, e.feed[1:]
		e.changed.Broadcast()
	}
	return c
}
