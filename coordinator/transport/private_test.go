package transport

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func TestAPrivateClientReadsPastTheCallersCache(t *testing.T) {
	rdb := redis.NewClient(&redis.Options{Addr: redistest.RealAddr(t), ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
	defer rdb.Close()
	private, hangUp := Wrap(rdb).Private()
	defer hangUp()
	if own, _ := private.Redis.(*redis.Client); own == rdb || own.Options().ClientSideCacheConfig != nil {
		t.Error("the private client has a cache")
	}
}
