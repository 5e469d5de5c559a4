//go:build unix

package library_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

const smallServer, reserve = 30 << 20, 16 << 20

// onSmallServer returns a rig with so many short records, whose test fails if Redis ever passes its reserve.
func onSmallServer(t *testing.T, records int) (*rig, *redis.Client) {
	rdb := redistest.Client(t, redistest.Process(t, "--maxmemory", strconv.Itoa(smallServer)).Addr)
	r := newRig(t, rdb, ordered, 16)
	r.series.Keys = records
	r.publish(0, records)
	t.Cleanup(func() {
		if peak := resp.Number(rdb.InfoMap(context.Background(), "memory").Item("Memory", "used_memory_peak")); peak == 0 || peak > smallServer+reserve {
			t.Errorf("Redis has had %d MiB, with a limit of %d", peak>>20, smallServer>>20)
		}
	})
	return r, rdb
}

var bulk = []byte(strings.Repeat("x", 4000))

func (r *rig) awaitFull() {
	r.Helper()
	r.Await("it waits for room", func(s admin.Status) bool { return strings.Contains(s.Waiting, "maxmemory") })
}

func (r *rig) inGroup(topic *shard.Topic, group string, handle func(*shard.Record), opts ...shard.Option) *task {
	return r.start(func(ctx context.Context) error {
		return shard.Consume(ctx, topic, group, func(_ context.Context, rec *shard.Record, _ *struct{}) error {
			handle(rec)
			return nil
		}, opts...)
	})
}

func TestStagesGoOnAfterTheyHaveFilledTheServer(t *testing.T) {
	t.Parallel()
	const records = 24_000 // which become three times what the server holds
	r, rdb := onSmallServer(t, records)
	second, err := shard.Open(t.Context(), rdb, "second")
	r.must(err)
	third, err := shard.Open(t.Context(), rdb, "third")
	r.must(err)
	for _, name := range []string{"pod-1", "pod-2"} {
		r.inGroup(r.topic, tally.Group, func(rec *shard.Record) { rec.EmitTo("second", rec.Key(), bulk) }, shard.WithName(name))
	}
	r.awaitFull()

	// The second stage finds the server full, and needs room itself.
	r.inGroup(second, "g", func(rec *shard.Record) { rec.EmitTo("third", rec.Key(), rec.Value()) })
	var arrived atomic.Int64
	r.inGroup(third, "g", func(*shard.Record) { arrived.Add(1) })
	for seen := int64(0); seen < records; seen = arrived.Load() {
		redistest.Eventually(t, "more have arrived", func() bool { return arrived.Load() > seen })
	}
	if s := fleet.Watch(t, rdb, "third", "g").AwaitCaughtUp(); s.Handled != records {
		t.Errorf("%d of %d records have arrived", s.Handled, records)
	}
}

func TestACopyGoesOnAfterItHasFilledTheServer(t *testing.T) {
	t.Parallel()
	const records = 25_000
	r, rdb := onSmallServer(t, records)
	to, err := shard.Open(t.Context(), rdb, "copy")
	r.must(err)
	r.start(func(ctx context.Context) error {
		return shard.Copy(ctx, r.topic, tally.Group, shard.Stream{Topic: to, Encode: func(rec *shard.Record) []string { return []string{rec.Key(), string(bulk)} }})
	})
	r.awaitFull()
	var taken int64
	redistest.Eventually(t, "a reader has taken all", func() bool {
		taken += rdb.XTrimMaxLen(t.Context(), "copy", 0).Val()
		return taken >= records
	})
	r.AwaitCaughtUp()
	if taken += rdb.XLen(t.Context(), "copy").Val(); taken != records {
		t.Errorf("%d of %d records were copied", taken, records)
	}
}

func TestStatesThatOutgrowTheReserveWait(t *testing.T) {
	t.Parallel()
	const records = 20_000
	r, rdb := onSmallServer(t, records)
	r.start(func(ctx context.Context) error {
		return shard.Consume(ctx, r.topic, tally.Group, func(_ context.Context, _ *shard.Record, s *string) error {
			*s = string(bulk)
			return nil
		})
	})
	r.awaitFull()
	if s := r.Status(); s.Lag == 0 || s.Handled+s.Lag != records || rdb.Ping(t.Context()).Err() != nil {
		t.Errorf("the status is %+v", s.Figures)
	}
}

// The server has room, but not while it holds the request.
func TestHandledRecordsMakeRoomForALargeRequest(t *testing.T) {
	t.Parallel()
	rdb := redistest.Client(t, redistest.RealAddr(t))
	r := newRig(t, rdb, ordered, 2)
	r.series.Padding = 1000
	for n := 0; n < 2000; n += 50 { // so that no client has a large buffer, which Redis would soon free
		r.publish(n, n+50)
		r.drain()
	}
	used := resp.Number(rdb.InfoMap(t.Context(), "memory").Item("Memory", "used_memory"))
	r.must(rdb.ConfigSet(t.Context(), "maxmemory", strconv.FormatInt(used+used/5, 10)).Err())

	pub := r.topic.NewPublisher(shard.GiveUpAfter(10 * time.Second))
	r.must(pub.Publish(t.Context(), "large", make([]byte, 1<<20)))
	r.must(pub.Close(t.Context()))
}
