package migrate

import (
	"context"
	"fmt"
	"strconv"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// rewriteOutbox gives each slot the records that its old shards have yet to move.
func (r *rewrite) rewriteOutbox(ctx context.Context, t *topic) error {
	marksOf, err := r.marksAt(ctx, t)
	if err != nil {
		return err
	}
	first := 0
	if len(t.groups) > 0 {
		first = t.groups[0].generation
	}
	streams := make([]outboxStream, len(r.slotsOf(t)))
	for _, s := range t.allShards() {
		if s.generation < first {
			continue
		}
		producer, err := r.moverOf(ctx, s, "mover")
		if err != nil {
			return err
		}
		byShard, plain, err := marksOf(producer)
		if err != nil {
			return err
		}
		moved := func(key []byte, at wire.ID) bool {
			return at.Compare(plain) <= 0 || byShard.Has(wire.HashOf(string(key)), at)
		}
		if err := r.copyUnmoved(ctx, s, &streams[r.slotOf(s).index], moved); err != nil {
			return err
		}
	}
	for i, w := range r.slotsOf(t) {
		if s := streams[i]; s.end.Count > 0 {
			name := r.stamp(0) + "." + strconv.Itoa(i)
			w.add("HSET", w.key(t.path, "head"), "used", s.end.Bytes, "time", s.time, name, fmt.Sprint(s.end, " ", s.time))
		}
	}
	return nil
}

// An outboxStream is the one that an outbox has in a slot.
type outboxStream struct {
	end  wire.Position
	time int64
}

func (r *rewrite) copyUnmoved(ctx context.Context, s shard, to *outboxStream, moved func(key []byte, at wire.ID) bool) error {
	cursor, err := optional(r.rdb.HGet(ctx, s.key("cursors"), "mover"))
	if err != nil {
		return err
	}
	w := r.slotOf(s)
	for e, err := range s.entries(ctx, r.rdb, parsePosition(cursor).Bytes) {
		if err != nil {
			return err
		}
		records, whole := e.records()
		if !whole {
			return fmt.Errorf("entry %v of %s is damaged; delete it", e.end.EntryID(), s.key("log"))
		}
		var b wire.Builder
		hash, _ := strconv.ParseUint(e.end.Hash, 16, 64) // it is the script's own
		at := wire.ID{Major: uint64(s.generation)<<generationShift | e.end.Bytes - (e.end.Count - e.start.Count), Minor: hash}
		for record := (wire.Record{}); records.Next(&record); {
			at.Major++
			if !moved(record.Key, at) {
				b.Add(string(record.Key), record.Value, record.Ext)
			}
		}
		if b.Empty() {
			continue
		}
		frame, previous := b.Seal(0), to.end.Hash
		to.time = max(to.time+1, e.time)
		to.end = wire.Position{Bytes: to.end.Bytes + uint64(len(frame)+wire.EntryCost), Count: to.end.Count + uint64(frame.Count()), Hash: e.end.Hash}
		first := wire.ID{Major: uint64(to.time), Minor: uint64(w.index * wire.IDsPerSlot)}
		key := w.key(s.topic.path, "log:"+r.stamp(0)+"."+strconv.Itoa(w.index))
		header := wire.Header{First: first, Previous: previous, Hash: to.end.Hash, Appended: wire.Micros(first.Major)}
		if err := w.write(ctx, "XADD", key, to.end.EntryID().String(), "h", header.String(), "f", string(frame)); err != nil {
			return err
		}
	}
	return nil
}
