// Package monitor gives a Go member the Prometheus metrics and the probes that the ticklane command has.
package monitor

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/shard/control/watch"
)

// Member returns a handler of /metrics, /healthz and /readyz for one member of a group, and the
// option to give that member. The topic need not exist yet. The metrics are in a registry of their own.
func Member(rdb redis.UniversalClient, topic, group string) (http.Handler, shard.Option) {
	var opened atomic.Pointer[control.Admin]
	m := watch.New(topic, group, func(ctx context.Context) (*control.Admin, error) {
		if ops := opened.Load(); ops != nil {
			return ops, nil
		}
		ops, err := control.Open(ctx, rdb, topic)
		opened.Store(ops)
		return ops, err
	})
	mux := http.NewServeMux()
	m.Route(mux)
	return mux, shard.Options(m.Member("record")...)
}
