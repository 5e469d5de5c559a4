package bench

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func newTopic(b *testing.B, shards int) *shard.Topic {
	b.Helper()
	topic, err := shard.Open(b.Context(), redistest.Client(b, redistest.RealAddr(b)), "bench", shard.WithShards(shards))
	must(b, err)
	return topic
}

// BenchmarkSlowHandler has 10,000 equally busy keys on 4 shards, a handler of
// 5 ms and 256 calls at once, which allows at most 51,200 records a second.
func BenchmarkSlowHandler(b *testing.B) {
	const keys, rounds, shards, calls = 10_000, 30, 4, 256
	for b.Loop() {
		topic := newTopic(b, shards)
		pub := topic.NewPublisher()
		for i := range keys * rounds {
			must(b, pub.Enqueue(b.Context(), strconv.Itoa(i%keys), binary.AppendUvarint(nil, uint64(i/keys))))
		}
		must(b, pub.Close(b.Context()))

		start := time.Now()
		must(b, shard.Consume(b.Context(), topic, "group", func(_ context.Context, r *shard.Record, next *uint64) error {
			time.Sleep(5 * time.Millisecond)
			if n, _ := binary.Uvarint(r.Value()); n != *next {
				b.Errorf("key %s had record %d when %d was due", r.Key(), n, *next)
			}
			*next++
			return nil
		}, shard.Drain(), shard.WithConcurrency(calls/shards)))
		b.ReportMetric(keys*rounds/time.Since(start).Seconds(), "records/s")

		must(b, shard.States(b.Context(), topic, "group", func(key string, next *uint64) error {
			if *next != rounds {
				return fmt.Errorf("key %s had %d records of %d", key, *next, rounds)
			}
			return nil
		}))
	}
}
