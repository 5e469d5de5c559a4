//go:build unix

package library_test

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/control"
)

func TestShardOfFollowsAReshard(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.Addr(t)), ordered, 2)
	r.join(r.topic, tally.Handle)
	r.must(r.admin.Reshard(t.Context(), 7))
	r.publish(0, 100)
	r.wantClean(100)

	reopened := r.open(r.rdb)
	for i := range r.series.Keys {
		if key := r.series.Key(i); r.topic.ShardOf(key) != reopened.ShardOf(key) {
			t.Fatalf("ShardOf(%q) = %d, but its records go to shard %d", key, r.topic.ShardOf(key), reopened.ShardOf(key))
		}
	}
}

func TestRetainJustAfterAReshard(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 2)
	r.join(r.topic, tally.Handle)
	stop := r.load(r.topic)
	for i := range 30 {
		r.must(r.admin.Reshard(t.Context(), 3+i%4))
		ops, err := control.Open(t.Context(), r.rdb, tally.Topic)
		r.must(err)
		r.must(ops.Retain(t.Context(), control.Retention{Age: time.Millisecond, Bytes: 1 << 30}))
		r.awaitCrossed(3 + i%4)
	}
	r.wantClean(stop())
}

func TestReshardCopiesNoState(t *testing.T) {
	t.Parallel()
	const keys = 50_000
	rdb := redistest.Client(t, redistest.RealAddr(t))
	r := newRig(t, rdb, ordered, 4)
	r.series.Keys = keys
	r.publish(0, keys)
	r.drain()
	sent := func() float64 { return redistest.Figure(t, rdb, "Stats", "total_net_input_bytes") }
	before := sent()
	r.must(r.admin.Reshard(t.Context(), 9))
	r.drain()
	if bytes := sent() - before; bytes > 4*keys {
		t.Errorf("the reshard has sent Redis %.0f bytes, for %d keys", bytes, keys)
	}
	r.awaitCrossed(9)
	r.publish(keys, 2*keys)
	r.drain()
	r.wantClean(2 * keys)
}
