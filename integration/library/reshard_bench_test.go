//go:build unix

package library_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// BenchmarkMillionKeys takes two members and a million keys with states from 16 shards to 24, while 10,000 records a second
// come. It reports the longest that one of those took from reaching Redis to its commit, and by how much Redis's memory peaked.
func BenchmarkMillionKeys(b *testing.B) {
	for _, timers := range []bool{false, true} {
		b.Run(fmt.Sprint("timers=", timers), func(b *testing.B) {
			for b.Loop() {
				reshardMillionKeys(b, timers)
			}
		})
	}
}

func reshardMillionKeys(b *testing.B, timers bool) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	must := func(err error) {
		if err != nil && ctx.Err() == nil {
			b.Error(err)
		}
	}
	rdb, series := redistest.Client(b, redistest.RealAddr(b)), tally.Series{Prefix: "order-", Keys: 1_000_000}
	topic, err := shard.Open(ctx, rdb, tally.Topic, shard.WithLogger(zap.NewNop()))
	must(err)
	handle := func(_ context.Context, r *shard.Record, s *tally.State) error {
		s.Count++
		if timers {
			r.SetTimer("expiry", r.Time().Add(time.Hour), nil)
		}
		return nil
	}
	pub := topic.NewPublisher()
	must(errors.Join(series.Enqueue(ctx, pub, 0, series.Keys), pub.Flush(ctx), shard.Consume(ctx, topic, tally.Group, handle, shard.Drain())))

	var mu sync.Mutex
	var longest time.Duration
	observer := shard.OnCommit(func(c shard.Commit) {
		mu.Lock()
		defer mu.Unlock()
		for _, latency := range c.Latencies {
			longest = max(longest, latency.Duration)
		}
	})
	var running sync.WaitGroup
	for i := range 2 {
		running.Go(func() { must(shard.Consume(ctx, topic, tally.Group, handle, observer, shard.WithName(fmt.Sprint(i)))) })
	}
	group := fleet.Watch(b, rdb, tally.Topic, tally.Group)
	group.AwaitShares(8, 8)
	running.Go(func() {
		for sent, pace := 0, time.Tick(5*time.Millisecond); ctx.Err() == nil; sent += 50 {
			must(series.Enqueue(ctx, pub, sent, sent+50))
			<-pace
		}
	})

	memory := func() float64 { return redistest.Figure(b, rdb, "Memory", "used_memory") }
	before, peak := memory(), 0.0
	ops, err := control.Open(ctx, rdb, tally.Topic)
	must(errors.Join(err, ops.Reshard(ctx, 24)))
	group.Await("the group has crossed", func(s admin.Status) bool {
		peak = max(peak, memory())
		return s.Reshard == nil && len(s.Shards) == 24
	})
	group.AwaitProgress(30_000)
	stop()
	running.Wait()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(longest.Seconds(), "key-wait-s")
	b.ReportMetric(100*(peak/before-1), "%memory")
}
