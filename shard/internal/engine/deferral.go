package engine

import (
	"slices"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A record can reach its shard before plain entries that were added earlier and
// still wait for the router. If it names the last of them, it is deferred: parked
// beside its key's queue, where those entries pass it. It joins the queue before
// any other record of its key, or when a watermark shows that they are all taken.

// deferCall reports whether it has deferred a fresh record. If not, the record
// comes after those of its key's deferred ones that it must not pass.
func (e *engine[S]) deferCall(c *cell[S], call *Call) bool {
	if call.ext.Addressed() {
		c.awaited, e.pending.needed = true, true
	}
	if after, ok := call.ext.After(); ok && (after.Compare(e.parking.routed) > 0 || len(c.deferred) > 0) {
		e.addDeferred(e.park(c, call.message(c.key)))
		return true
	}
	for len(c.deferred) > 0 && c.deferred[0].precedes(call.ext) {
		e.enqueue(c.nextDeferred())
	}
	return false
}

// precedes reports whether a deferred record comes before a later one that is not deferred.
func (k *kept) precedes(later wire.Ext) bool {
	entry, routed := later.Entry()
	return !routed || k.after().Compare(entry) < 0
}

func (k *kept) after() wire.ID {
	id, _ := k.Ext.After()
	return id
}

func (c *cell[S]) nextDeferred() *parked[S] {
	p := c.deferred[0]
	c.deferred = c.deferred[1:]
	return p
}

func (e *engine[S]) addDeferred(p *parked[S]) {
	if len(p.cell.deferred) == 0 {
		e.parking.deferring = append(e.parking.deferring, p.cell)
	}
	p.cell.deferred = append(p.cell.deferred, p)
	if p.after().Compare(e.parking.awaited) > 0 {
		e.parking.awaited = p.after()
	}
}

func (e *engine[S]) endDeferrals(through wire.ID) {
	e.parking.deferring = slices.DeleteFunc(e.parking.deferring, func(c *cell[S]) bool {
		for len(c.deferred) > 0 && c.deferred[0].after().Compare(through) <= 0 {
			e.enqueue(c.nextDeferred())
		}
		return len(c.deferred) == 0
	})
	if len(e.parking.deferring) == 0 {
		e.parking.awaited = wire.ID{}
	}
}

// routed enters that the plain entries up to through have been taken, and that
// those which records have named so far, up to named, have been or never will be.
func (e *engine[S]) routed(through, named wire.ID) {
	e.parking.routed = through
	e.endDeferrals(slices.MaxFunc([]wire.ID{through, named}, wire.ID.Compare))
}
