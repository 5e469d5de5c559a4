package engine

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Records that wait for the router can be finished only by reading on. So once the budget is full, only Redis keeps
// them. A stub stands for each run of them in a key's queue, and the loader fetches that when its turn has come.

// A run has about runBytes, and one load fetches runs with about loadBytes.
const runBytes, loadBytes = 256 << 10, 1 << 20

// A kept record is a parked one apart from any engine, or the stub of a run that begins with it.
type kept struct {
	wire.Message
	run *run
	// apart is set if its ID may be out of its queue's order, so that it is in no run with others.
	apart bool
}

type run struct {
	last         wire.ID
	count, bytes int
	oldest       time.Time
}

func (k *kept) count() int {
	if k.run != nil {
		return k.run.count
	}
	return 1
}

func (k *kept) oldest() time.Time {
	if k.run != nil {
		return k.run.oldest
	}
	return k.Created
}

// shrink makes k a stub, with what decides its place.
func (k *kept) shrink() {
	var ext wire.Ext
	if entry, routed := k.Ext.Entry(); routed {
		ext = ext.WithEntry(entry, 0)
	}
	if after, deferred := k.Ext.After(); deferred {
		ext = ext.WithAfter(after)
	}
	k.run = &run{k.ID, 1, k.size(), k.Created}
	k.Message = wire.Message{ID: k.ID, Created: k.Created, Key: k.Key, Ext: ext}
}

// join adds the next of its queue to k's run, if both are stubs that can be fetched as one.
func (k *kept) join(next *kept) bool {
	r := k.run
	if r == nil || next.run == nil || k.apart || next.apart || r.bytes >= runBytes || k.after() != next.after() || next.ID.Compare(r.last) <= 0 {
		return false
	}
	r.last, r.count, r.bytes = next.run.last, r.count+next.run.count, r.bytes+next.run.bytes
	if next.run.oldest.Before(r.oldest) {
		r.oldest = next.run.oldest
	}
	return true
}

// leaveExcess leaves to Redis the records that wait for the router, or for a stub, if they keep the shard from reading on.
func (e *engine[S]) leaveExcess() {
	if !e.blocked() || e.pending.commits < e.pending.cuts {
		return
	}
	for _, c := range slices.Concat(e.timers.waiting, e.parking.fetching) {
		if c.part == nil {
			c.queue = e.shrinkAll(c.queue)
		}
	}
	for _, c := range e.parking.deferring {
		c.deferred = e.shrinkAll(c.deferred)
	}
	e.startLoader()
}

func (e *engine[S]) shrinkAll(queue []*parked[S]) []*parked[S] {
	var shrunk []*parked[S]
	for _, p := range queue {
		if p.run == nil && p.saved && !p.touched && !p.leads() {
			e.parking.bytes -= p.size()
			p.shrink()
		}
		if n := len(shrunk); n == 0 || shrunk[n-1].loading || p.loading || !shrunk[n-1].join(&p.kept) {
			shrunk = append(shrunk, p)
		}
	}
	return shrunk
}

// inMemory reports whether the first of c's queue is. If not, it is to be fetched.
func (e *engine[S]) inMemory(c *cell[S]) bool {
	if c.queue[0].run != nil && !c.fetching {
		c.fetching, e.parking.fetching = true, append(e.parking.fetching, c)
		e.startLoader()
	}
	return c.queue[0].run == nil
}

// loadRuns fetches the first run of some of the keys that wait for that.
func (e *engine[S]) loadRuns() error {
	var stubs []*parked[S]
	var spans []wire.ParkedSpan
	for bytes := 0; len(stubs) < len(e.parking.fetching) && bytes < loadBytes; {
		queue := e.parking.fetching[len(stubs)].queue
		p := queue[slices.IndexFunc(queue, func(p *parked[S]) bool { return p.run != nil })]
		p.loading, bytes = true, bytes+p.run.bytes
		stubs, spans = append(stubs, p), append(spans, wire.ParkedSpan{Key: p.cell.key, First: p.ID, Last: p.run.last})
	}
	e.mu.Unlock()
	found, err := e.host.LoadParked(e.ctx, spans)
	e.mu.Lock()
	for i := 0; i < len(stubs) && err == nil; i++ {
		err = e.replaceStub(stubs[i], found[i])
	}
	e.parking.fetching = e.parking.fetching[len(stubs):]
	if err == nil {
		e.startWorker()
	}
	return err
}

func (e *engine[S]) replaceStub(stub *parked[S], span []wire.Message) error {
	c, elsewhere := stub.cell, map[wire.ID]bool{}
	for _, p := range c.queue {
		elsewhere[p.ID] = p != stub
	}
	var records []*parked[S]
	for _, m := range span {
		if p := (&parked[S]{kept: kept{Message: m, apart: stub.apart}, cell: c, saved: true}); !elsewhere[m.ID] && p.after() == stub.after() {
			records, e.parking.bytes = append(records, p), e.parking.bytes+p.size()
		}
	}
	if len(records) != stub.run.count {
		return fault.ErrRewound
	}
	at := slices.Index(c.queue, stub)
	c.queue, c.fetching = slices.Replace(c.queue, at, at+1, records...), false
	if at == 0 {
		e.resume(c)
	}
	return nil
}
