package shard

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func TestAMemberReadsPastTheCallersCache(t *testing.T) {
	t.Parallel()
	rdb := redis.NewClient(&redis.Options{Addr: redistest.RealAddr(t), ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
	defer rdb.Close()
	topic, err := Open(t.Context(), rdb, "orders")
	if err != nil {
		t.Fatal(err)
	}
	private, hangUp := privately(topic.store)
	defer hangUp()
	if own, _ := private.Client().(*redis.Client); own.Options().ClientSideCacheConfig != nil {
		t.Error("the member's client has a cache")
	}
}
