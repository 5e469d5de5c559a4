package migrate

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// checkRoom refuses if a master lacks the memory by which the keys of its tasks will grow.
func checkRoom(ctx context.Context, rdb redis.UniversalClient, growth map[string]int64) error {
	needs := map[redis.UniversalClient]int64{}
	for task, bytes := range growth {
		master, err := masterOf(ctx, rdb, task)
		if err != nil {
			return err
		}
		needs[master] += bytes
	}
	for master, need := range needs {
		// A server that does not tell is tried all the same, since a key is replaced whole or not at all.
		info := redis.NewInfoCmd(ctx, "info", "memory")
		_ = master.Process(ctx, info)
		used, _ := strconv.ParseInt(info.Item("Memory", "used_memory"), 10, 64)
		limit, _ := strconv.ParseInt(info.Item("Memory", "maxmemory"), 10, 64)
		if limit > 0 && used+max(need, 0) > limit {
			return fmt.Errorf("it needs about %d KiB more, and a server has %d KiB left below its maxmemory: raise that first", max(need, 0)>>10+1, max(limit-used, 0)>>10)
		}
	}
	return nil
}

func masterOf(ctx context.Context, rdb redis.UniversalClient, key string) (redis.UniversalClient, error) {
	if cluster, ok := rdb.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return rdb, nil
}
