//go:build unix

package library_test

import (
	"fmt"
	"strings"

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

// shardKey names a part of a shard of the first generation, whether or not it exists.
func (r *rig) shardKey(index int, part string) string {
	r.Helper()
	return strings.TrimSuffix(r.storedKey(fmt.Sprintf("%s:1.%d:head", tally.Topic, index)), "head") + part
}

// laneKey is shardKey for a part of the group's lane.
func (r *rig) laneKey(index int, part string) string {
	r.Helper()
	return r.shardKey(index, "group:"+tally.Group+":"+part)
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
