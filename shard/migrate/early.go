package migrate

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// In format 2, a record for a group that did not exist went both to its shard and to the group's inbox, which
// so has those that the shards have dropped as well. In format 3 each is an early frame.

// earlyRecords are those for each such group.
type earlyRecords map[string][]earlyRecord

type earlyRecord struct {
	wire.Record
	// stream is "" unless the record is in one.
	stream string
	time   int64
}

func (e earlyRecords) add(group, stream string, time int64, r wire.Record) {
	e[group] = append(e[group], earlyRecord{wire.Record{Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Ext: bytes.Clone(r.Ext)}, stream, time})
}

func (r *rewrite) writeEarly(ctx context.Context, t *topic, inShards earlyRecords) error {
	for _, name := range t.expected {
		if !t.expects(name) {
			continue
		}
		dropped, err := r.droppedFor(ctx, t, name, inShards[name])
		if err != nil {
			return err
		}
		records := slices.Concat(dropped, inShards[name])
		slices.SortStableFunc(records, func(a, b earlyRecord) int { return cmp.Compare(a.time, b.time) })
		for i, record := range records {
			var b wire.Builder
			b.Add(string(record.Key), record.Value, record.Ext)
			w := r.slots[wire.HashOf(string(record.Key)).Among(len(r.slots))]
			id := wire.ID{Major: uint64(record.time), Minor: uint64(w.index*wire.IDsPerSlot + i)}
			if err := w.write(ctx, "XADD", w.ofGroup(t, name, "early"), id.String(), "stream", record.stream, "f", string(b.Seal(0))); err != nil {
				return err
			}
		}
	}
	return nil
}

// droppedFor returns those of the records in a group's inbox that the shards lack. They are the first of their keys.
func (r *rewrite) droppedFor(ctx context.Context, t *topic, name string, inShards []earlyRecord) (records []earlyRecord, err error) {
	kept := map[string]int{}
	for _, record := range inShards {
		kept[string(record.Key)]++
	}
	for m, err := range streamEntries(ctx, r.rdb, t.ofGroup(group{name: name}, "inbox"), "-") {
		if err != nil {
			return nil, err
		}
		id, _ := wire.ParseID(m.ID) // it is Redis's own
		records = append(records, earlyRecord{Record: recordOf(name, m.Values), time: wire.TimeOf(id).UnixMicro()})
	}
	slices.Reverse(records)
	records = slices.DeleteFunc(records, func(record earlyRecord) bool {
		kept[string(record.Key)]--
		return kept[string(record.Key)] >= 0
	})
	slices.Reverse(records)
	return records, nil
}

func recordOf(group string, fields map[string]any) (r wire.Record) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch text, _ := fields[name].(string); name {
		case "key":
			r.Key = []byte(text)
		case "value":
			r.Value = []byte(text)
		case "event_id":
			r.Ext = r.Ext.WithIdempotencyKey(text)
		default:
			if header, ok := strings.CutPrefix(name, "header."); ok {
				r.Ext = r.Ext.WithHeader(header, text)
			}
		}
	}
	r.Ext = r.Ext.WithAddressee(group)
	return r
}
