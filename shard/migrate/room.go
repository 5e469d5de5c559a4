package migrate

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/topology"
)

// checkRoom refuses if a master lacks the memory for its share of a second copy of the
// old keys. Growth is by how much some tasks' keys are to grow before they are copied.
func (r *rewrite) checkRoom(ctx context.Context, growth map[string]int64) error {
	keys, err := scanKeys(ctx, r.rdb)
	if err != nil {
		return err
	}
	needs := map[redis.UniversalClient]int64{}
	need := func(key string, bytes int64) {
		master, failure := masterOf(ctx, r.rdb, key)
		needs[master], err = needs[master]+bytes, cmp.Or(err, failure)
	}
	var total int64
	for _, bytes := range r.memoryOf(ctx, oldKeys(keys, r.name)) {
		total += bytes
	}
	for task, bytes := range growth {
		total += bytes
		need(task, bytes)
	}
	tags := topology.Tags(r.name, r.countSlots())
	for _, tag := range tags {
		need("{"+tag+"}", total/int64(len(tags)))
	}
	// An upgrade that was interrupted has written some of it.
	isNew := regexp.MustCompile(`:` + regexp.QuoteMeta(url.QueryEscape(r.name)) + `(/[^:]*)?:(log:.*|group:[^:]*:(state|rows|timers|seen|parked|dead))$`)
	written := slices.DeleteFunc(keys, func(key string) bool { return r.family[0].meta["frozen_id"] == "" || !isNew.MatchString(key) })
	for i, bytes := range r.memoryOf(ctx, written) {
		need(written[i], -bytes)
	}
	if err != nil {
		return err
	}
	for master, need := range needs {
		// A server that does not tell is tried all the same, since it refuses a page whole.
		used, limit := infoNumber(ctx, master, "Memory", "used_memory"), infoNumber(ctx, master, "Memory", "maxmemory")
		if limit > 0 && used+max(need, 0) > limit {
			return fmt.Errorf("it needs about %d KiB more, and a server has %d KiB left below its maxmemory: raise that first", max(need, 0)>>10+1, max(limit-used, 0)>>10)
		}
	}
	return nil
}

// memorySamples is from how many of a key's items its size is estimated.
const memorySamples = 500

// memoryOf returns the size of each key, or 0 if the server does not tell.
func (r *rewrite) memoryOf(ctx context.Context, keys []string) []int64 {
	pipe, sizes := r.rdb.Pipeline(), make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		sizes[i] = pipe.MemoryUsage(ctx, key, memorySamples)
	}
	_, _ = pipe.Exec(ctx) // each has its own error
	bytes := make([]int64, len(keys))
	for i, size := range sizes {
		bytes[i] = size.Val()
	}
	return bytes
}

func masterOf(ctx context.Context, rdb redis.UniversalClient, key string) (redis.UniversalClient, error) {
	if cluster, ok := rdb.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return rdb, nil
}
