// Package tally is the work that the tests give a fleet: numbered records, and
// a handler that leaves the trail that package audit reads.
package tally

import (
	"context"
	"encoding/binary"
	"strconv"

	"github.com/ticklane/ticklane/shard"
)

// The names of the topic, and of the group that counts its records.
const (
	Topic = "orders"
	Group = "counters"
)

const trail = "trail"

// State counts a key's records.
type State struct{ Count uint64 }

// Handle counts a record, and emits its number with the count.
func Handle(_ context.Context, r *shard.Record, s *State) error {
	s.Count++
	var buf [2 * binary.MaxVarintLen64]byte
	r.Emit(trail, binary.AppendUvarint(binary.AppendUvarint(buf[:0], Number(r)), s.Count))
	return nil
}

// Number returns a record's place among those of its key, from 1.
func Number(r *shard.Record) uint64 {
	number, _ := binary.Uvarint(r.Value())
	return number
}

// Prepare creates the Group on an empty topic. It gives the trail a group too,
// which never reads, so that none of it is trimmed.
func Prepare(ctx context.Context, topic *shard.Topic, opts ...shard.Option) error {
	if err := shard.Consume(ctx, topic, Group, Handle, append([]shard.Option{shard.Drain()}, opts...)...); err != nil {
		return err
	}
	output, err := topic.Output(ctx, Group, trail)
	if err != nil {
		return err
	}
	return shard.Consume(ctx, output, "keepers", Handle, shard.Drain())
}

// A Series is an endless run of records, counted from 0, that visits its keys in turn.
type Series struct {
	Prefix string
	Keys   int
	// Padding is how many bytes follow a record's number.
	Padding int
}

// Key returns the key of record i.
func (s Series) Key(i int) string { return s.Prefix + strconv.Itoa(i%s.Keys) }

// Enqueue gives pub the records from one index up to another.
func (s Series) Enqueue(ctx context.Context, pub *shard.Publisher, from, to int) error {
	value := make([]byte, binary.MaxVarintLen64+s.Padding)
	for i := from; i < to; i++ {
		size := binary.PutUvarint(value, uint64(i/s.Keys+1)) + s.Padding
		if err := pub.Enqueue(ctx, s.Key(i), value[:size]); err != nil {
			return err
		}
	}
	return nil
}

// Sent returns how many of the first n records each key has.
func (s Series) Sent(n int) map[string]uint64 {
	sent := map[string]uint64{}
	for i := max(0, n-s.Keys); i < n; i++ {
		sent[s.Key(i)] = uint64(i/s.Keys + 1)
	}
	return sent
}
