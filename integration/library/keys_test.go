//go:build unix

package library_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/tally"
)

// storedKey returns the one key that matches "ticklane:{TAG}:" and then pattern.
func (r *rig) storedKey(pattern string) string {
	r.Helper()
	keys, err := audit.Keys(r.Context(), r.rdb, pattern)
	r.must(err)
	if len(keys) != 1 {
		r.Fatalf("the keys that match %q are %q, want one", pattern, keys)
	}
	return keys[0]
}

// heads returns the key of the topic's head in each slot, in the order of the slots.
func (r *rig) heads() []string {
	r.Helper()
	heads := r.slotKeys("head")
	distance := func(key string) int { return (hashSlot(key) - hashSlot(tally.Topic) + 16384) % 16384 }
	slices.SortFunc(heads, func(a, b string) int { return distance(a) - distance(b) })
	return heads
}

// hashSlot returns a key's slot in a Cluster.
func hashSlot(key string) int {
	if _, tagged, ok := strings.Cut(key, "{"); ok {
		key, _, _ = strings.Cut(tagged, "}")
	}
	var crc uint16
	for _, b := range []byte(key) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return int(crc % 16384)
}

// slotKeys returns one part of the topic from each slot that has it.
func (r *rig) slotKeys(part string) []string {
	r.Helper()
	keys, err := audit.Keys(r.Context(), r.rdb, tally.Topic+":"+part)
	r.must(err)
	return keys
}

// groupKey names a part of the group in a topic of one slot, whether or not it exists.
func (r *rig) groupKey(part string) string {
	r.Helper()
	return strings.TrimSuffix(r.storedKey(tally.Topic+":head"), "head") + "group:" + tally.Group + ":" + part
}

// logKey names the stream of an open shard beside a head, whether or not it exists.
func (r *rig) logKey(head string, shard int) string {
	return fmt.Sprintf("%slog:%s.%d", strings.TrimSuffix(head, "head"), r.rdb.HGet(r.Context(), head, "layout").Val(), shard)
}

// usurp gives the lease of the topic's only shard to another member, until a time.
func (r *rig) usurp(until time.Time) {
	leases := r.groupKey(r.rdb.HGet(r.Context(), r.heads()[0], "layout").Val() + ":leases")
	r.rdb.HSet(r.Context(), leases, 0, fmt.Sprintf("its-token successor %d 9 successor", until.UnixMilli()))
}

// keyIn returns a key of the series that lies in a shard.
func (r *rig) keyIn(index int) string {
	r.Helper()
	for i := range r.series.Keys {
		if key := r.series.Key(i); r.topic.ShardOf(key) == index {
			return key
		}
	}
	r.Fatalf("no key lies in shard %d", index)
	return ""
}
