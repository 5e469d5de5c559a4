package shard_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// addAt adds a plain entry that was stored so long ago.
func (f *fixture) addAt(now time.Time, ago time.Duration, key, value string) {
	f.Helper()
	f.must(f.rdb.XAdd(f.Context(), &redis.XAddArgs{Stream: topicName, ID: fmt.Sprint(now.Add(-ago).UnixMilli(), "-0"), Values: []string{"key", key, "value", value}}).Err())
}

func tellAll(ctx context.Context, batch []shard.KeyBatch[story]) error {
	for _, k := range batch {
		for _, r := range k.Records {
			k.Fail(tell(ctx, r, k.State))
		}
	}
	return nil
}

func TestBatchesOfABacklogMeetTheirTimersAsLive(t *testing.T) {
	t.Parallel()
	for shortest, want := range map[time.Duration][]string{
		time.Second: {"in 1s", "alarm fires", "in 1s", "in 1s", "alarm fires"},
		0:           {"in 1s", "in 1s", "in 1s", "alarm fires"},
	} {
		f, now := newFixture(t, 1), time.Now()
		for _, ago := range []time.Duration{10_000, 7500, 7000} {
			f.addAt(now, ago*time.Millisecond, "k", "in 1s")
		}
		f.must(shard.ConsumeBatches(t.Context(), f.topic, groupName, tellAll, shard.Drain(), shard.WithShortestTimer(shortest)))
		f.wantStory("k", want...)
	}
}

func TestQuietStatesExpireInABacklog(t *testing.T) {
	t.Parallel()
	f, now := newFixture(t, 1), time.Now()
	f.addAt(now, 9*time.Hour, "gone", "a")
	f.addAt(now, 8*time.Hour, "timed", "in 10h")
	f.addAt(now, 7*time.Hour, "rang", "in 6h30m")
	f.addAt(now, 6*time.Hour, "back", "a")
	f.addAt(now, 80*time.Minute, "busy", "a")
	f.addAt(now, 40*time.Minute, "busy", "b")
	f.addAt(now, time.Minute, "back", "b")
	f.must(shard.ConsumeBatches(t.Context(), f.topic, groupName, tellAll, shard.Drain(), shard.WithStateTTL(time.Hour), shard.WithShortestTimer(0)))
	f.wantStory("gone")
	f.wantStory("timed", "in 10h")
	f.wantStory("rang", "in 6h30m", "alarm fires")
	f.wantStory("back", "b")
	f.wantStory("busy", "a", "b")
}

func TestStatesFromBeforeTheTimeToLiveExpireToo(t *testing.T) {
	t.Parallel()
	f := slottedFixture(t, 4)
	f.publish(300, 1, 1)
	f.drain(count)
	member := f.start(count, shard.WithStateTTL(time.Second))
	redistest.Eventually(t, "all states are gone", func() bool { return len(f.tallies(groupName)) == 0 })
	f.await("no timer is left", func(s admin.Status) bool { return s.Timers == 0 })
	f.must(member.stop())
	f.wantRefusal(shard.Consume(t.Context(), f.topic, "other", count, shard.Competing(), shard.WithStateTTL(time.Hour)), "only in an ordered group")
}

func TestTheMembersPresentTimeToLiveCounts(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]time.Duration{"longer": time.Hour, "none": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			f.addAt(time.Now(), 0, "k", "a")
			f.must(shard.Consume(t.Context(), f.topic, groupName, tell, shard.Drain(), shard.WithStateTTL(3*time.Second)))
			_, kept, err := shard.State[story](t.Context(), f.topic, groupName, "k")
			f.must(err)
			f.outlast(3 * time.Second)
			f.must(shard.Consume(t.Context(), f.topic, groupName, tell, shard.Drain(), shard.WithStateTTL(later)))
			if kept { // unless the first drain took that long
				f.wantStory("k", "a")
			}
		})
	}
}
