package migrate

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/topology"
)

// scanKeys returns all of ticklane's keys, sorted. The old formats have some that nothing lists.
func scanKeys(ctx context.Context, rdb redis.UniversalClient) (keys []string, err error) {
	var mu sync.Mutex
	scan := func(ctx context.Context, master redis.UniversalClient) error {
		found := master.Scan(ctx, 0, topology.Prefix+"{*", 1000).Iterator()
		for key := range found.Vals(ctx) {
			mu.Lock()
			keys = append(keys, key)
			mu.Unlock()
		}
		return found.Err()
	}
	if cluster, ok := rdb.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error { return scan(ctx, master) })
	} else {
		err = scan(ctx, rdb)
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// oldParts are those that formats 1 and 2 have, and format 3 does not.
const oldParts = `\d+\.\d+:.*|groups|marks|outputs|expected|settings|router:(lease|roster|members|decoders)|` +
	`group:[^:]*:(settings|consumers|\d+:(roster|members|crossed))`

// oldKeys returns those of a topic and of its outputs.
func oldKeys(keys []string, topic string) []string {
	path := `^` + topology.Prefix + `\{\w+\}:` + regexp.QuoteMeta(url.QueryEscape(topic))
	isOld := regexp.MustCompile(path + `((/[^:]*)?:(` + oldParts + `)|/[^:]*:meta)$`)
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !isOld.MatchString(key) })
}

// deleteOldKeys does so once every master's replicas have the new.
func (u *upgrade) deleteOldKeys(ctx context.Context, t *topology.Topic) error {
	keys, err := scanKeys(ctx, u.rdb)
	keys = oldKeys(keys, u.name)
	if err != nil || len(keys) == 0 {
		return err
	}
	for _, slot := range t.Slots() {
		if err := awaitReplicas(ctx, u.rdb, slot.MetaKey()); err != nil {
			return err
		}
	}
	u.Changed = true
	_, err = u.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, key := range keys {
			pipe.Unlink(ctx, key)
		}
		return nil
	})
	return err
}
