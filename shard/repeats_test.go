package shard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// addEvent adds a plain entry with an idempotency key, as if at a time.
func (f *fixture) addEvent(at time.Time, key, value, event string) {
	f.Helper()
	fields := []string{"key", key, "value", value, "event_id", event}
	f.must(f.rdb.XAdd(f.Context(), &redis.XAddArgs{Stream: topicName, ID: fmt.Sprint(at.UnixMilli(), "-0"), Values: fields}).Err())
}

func TestRepeatIsDroppedInAShardThatIsFarBehindAnother(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	behind, ahead := key(0), key(1)
	for i := 2; f.topic.ShardOf(ahead) == f.topic.ShardOf(behind); i++ {
		ahead = key(i)
	}
	began := time.Now().Add(-3 * time.Hour)
	f.addEvent(began, behind, "1", "payment")
	f.drain(count)

	// One shard halts before the repeat, and the other goes on for two windows.
	seen := f.only("*:seen")
	f.must(f.rdb.ZAdd(t.Context(), seen, redis.Z{Score: 1, Member: "expired"}).Err())
	f.must(f.rdb.HSet(t.Context(), f.only("*:state"), behind, "not a state").Err())
	f.addEvent(began.Add(time.Second), behind, "1", "payment")
	f.addEvent(began.Add(2*time.Hour), ahead, "1", "payment")
	m := f.start(count)
	f.await("one shard is halted and the other done", func(s admin.Status) bool { return s.Halted != "" && s.Handled == 2 })
	redistest.Eventually(t, "keys have expired", func() bool { return f.rdb.ZCount(t.Context(), seen, "1", "1").Val() == 0 })
	f.must(m.stop())

	f.must(shard.SetState(t.Context(), f.topic, groupName, behind, clean(1)))
	f.drain(count)
	f.wantClean(2, 1)
	if left := f.rdb.ZCard(t.Context(), seen).Val(); left != 1 {
		t.Errorf("%d idempotency keys are left, want only the latest", left)
	}
}

func TestIdempotencyKeysExpireByTheRecordsTimes(t *testing.T) {
	t.Parallel()
	for mode, opts := range map[string][]shard.Option{"ordered": nil, "competing": {shard.Competing()}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := realFixture(t, 1)
			lastYear := time.Now().AddDate(-1, 0, 0)
			f.addEvent(lastYear, key(0), "1", "payment")
			f.drain(count, opts...)

			seen, expired := f.only("*:seen"), make([]redis.Z, 12_000)
			for i := range expired {
				expired[i] = redis.Z{Score: float64(i + 1), Member: i}
			}
			f.must(f.rdb.ZAdd(t.Context(), seen, expired...).Err())
			f.addEvent(lastYear.Add(time.Minute), key(0), "1", "payment")
			f.addEvent(lastYear.Add(2*time.Minute), key(0), "2", "refund")
			f.drain(count, opts...)
			f.wantClean(1, 2)
			if left := f.rdb.ZCard(t.Context(), seen).Val(); left != 2 {
				t.Errorf("%d idempotency keys are left, want 2", left)
			}
		})
	}
}
