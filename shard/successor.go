package shard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A successor is the generation that a publisher moves to after a reshard, with
// its marks as the barrier found them.
type successor struct {
	*store.Topic
	marks store.Marks
}

// outlived reports whether an append met a shard that is sealed, or since deleted.
func outlived(a store.Append) bool {
	return a.Shard != store.Plain && (errors.Is(a.Err, store.ErrSealed) || errors.Is(a.Err, ErrLost))
}

// findSuccessor finishes the reshard that some of the appends met, if any did.
// If that fails, its error becomes theirs.
func (p *Publisher) findSuccessor(ctx context.Context, t *store.Topic, appends []store.Append) *successor {
	if !slices.ContainsFunc(appends, outlived) {
		return nil
	}
	next, err := t.FinishReshard(ctx)
	if err == nil && next.Generation() > t.Generation() {
		var marks store.Marks
		if marks, err = next.Marks(ctx, p.producer); err == nil {
			return &successor{next, marks}
		}
	}
	for i := range appends {
		if err != nil && outlived(appends[i]) {
			appends[i].Err = err
		}
	}
	return nil
}

// moveTo routes all that is not stored anew, in its order, by the successor's shards.
func (p *Publisher) moveTo(next *successor, now time.Time) {
	var waiting []placed
	for _, l := range p.lanes[:p.store.Shards()] {
		if err := p.closeLane(l, next.marks.Of(p.store.Generation(), l.shard), now); err != nil {
			p.fail(err)
			return
		}
		for _, k := range l.queue {
			waiting, p.buffered = k.appendRecords(waiting), p.buffered-k.size
		}
	}
	slices.SortFunc(waiting, func(a, b placed) int { return a.at.Compare(b.at) })

	at, entries := p.at, p.entryLane()
	p.openLanes(next.Topic, next.marks)
	p.lanes[next.Shards()] = entries
	for _, r := range waiting {
		p.at = r.at
		p.putInFrame(&r.record)
	}
	p.at = at
}

// closeLane settles a lane by its last mark: a packet whose reply was lost may have landed.
func (p *Publisher) closeLane(l *lane, mark wire.ID, now time.Time) error {
	switch {
	case mark == l.stored:
	case len(l.queue) > 0 && l.queue[0].sent && mark == l.queue[0].last:
		p.stored(l, now)
	default:
		return p.checkMark(l, mark, now)
	}
	return nil
}

func (k *packet) appendRecords(to []placed) []placed {
	records := k.frame.Seal().Records()
	for i, r := 0, (wire.Record{}); records.Next(&r); i++ {
		to = append(to, placed{k.places[i], record{string(r.Key), r.Value, r.Ext}})
	}
	return to
}
