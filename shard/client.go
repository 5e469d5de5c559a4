package shard

import (
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// privately returns t on a client of its own, with the settings of the caller's.
// A member's blocking reads would starve a shared pool, and only closing a
// client interrupts them. It reads from no cache or replica, where a state may
// be old. A client of an unknown type has to be shared.
func privately(t *store.Topic) (private *store.Topic, closeClient func()) {
	// A shard needs one connection to read and one to commit, and its former
	// owner's read may still be blocked. A reshard can add shards.
	const conns = 3*store.MaxShards + 16
	disabled := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	var rdb redis.UniversalClient
	switch theirs := t.Client().(type) {
	case *redis.Client:
		o := *theirs.Options()
		o.PoolSize, o.MaxActiveConns, o.MinIdleConns, o.MaxIdleConns = conns, 0, 0, 0
		o.ContextTimeoutEnabled, o.PushNotificationProcessor, o.MaintNotificationsConfig = true, nil, disabled
		o.ClientSideCacheConfig, o.ClientSideCache = nil, nil
		rdb = redis.NewClient(&o)
	case *redis.ClusterClient:
		o := *theirs.Options()
		o.PoolSize, o.MaxActiveConns, o.MinIdleConns, o.MaxIdleConns = conns, 0, 0, 0
		o.ContextTimeoutEnabled, o.PushNotificationProcessor, o.MaintNotificationsConfig = true, nil, disabled
		o.ClientSideCacheConfig, o.ReadOnly, o.RouteByLatency, o.RouteRandomly = nil, false, false, false
		rdb = redis.NewClusterClient(&o)
	default:
		return t, func() {}
	}
	return t.With(rdb), sync.OnceFunc(func() { _ = rdb.Close() })
}
