package produce

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// findSuccessor finishes the reshard that a queue has met, and moves the sender
// to the new shards. If there are none, the queues' appends have simply failed.
func (s *Sender) findSuccessor(r *round.Round) {
	if s.findingSuccessor {
		return
	}
	s.findingSuccessor = true
	var (
		old, next = s.topic, s.topic
		marks     store.Marks
		err       error
	)
	r.Start(func(ctx context.Context) {
		if next, err = old.FinishReshard(ctx); err == nil {
			marks, err = next.Marks(ctx, s.Producer)
		}
	}, func(now time.Time) {
		defer s.announce()
		s.findingSuccessor = false
		if err == nil && next.Generation() > old.Generation() {
			s.fail(s.moveTo(next, marks, now))
			return
		}
		for _, q := range s.queues {
			if q.state == sealed {
				q.fail(cmp.Or(err, q.err), now)
				q.handle.Wake()
			}
		}
	})
}

// moveTo routes all that is not stored anew, in its order. The old shards are all
// sealed, so their marks tell what became of the appends that are still in flight.
func (s *Sender) moveTo(next *store.Topic, marks store.Marks, now time.Time) error {
	var waiting []Record
	for _, q := range s.queues {
		mark := marks.Of(s.topic.Generation(), q.shard)
		for range 1 + q.sentUpTo(mark) {
			q.pop(now)
		}
		if mark != q.stored {
			if err := q.checkMark(mark, now); err != nil {
				return err
			}
		}
		for _, b := range q.batches {
			waiting = b.appendRecords(waiting)
		}
		s.buffered -= q.bytes
		if q.handle != nil {
			q.handle.Stop()
		}
	}
	slices.SortStableFunc(waiting, func(a, b Record) int { return a.At.Compare(b.At) })
	s.openQueues(next, marks)
	for i := range waiting {
		s.putInFrame(&waiting[i])
	}
	return nil
}

func (b *batch) appendRecords(to []Record) []Record {
	records := b.seal().Records()
	for i, r := 0, (wire.Record{}); records.Next(&r); i++ {
		to = append(to, Record{At: b.places[i], Key: string(r.Key), Value: r.Value, Ext: r.Ext})
	}
	return to
}
