package shard_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func (f *fixture) redisTime() time.Time {
	f.Helper()
	now, err := f.rdb.Time(f.Context()).Result()
	f.must(err)
	return now
}

// wantPublishedBy checks that the topic was last published to while publish ran, and returns when.
func (f *fixture) wantPublishedBy(what string, publish func()) time.Time {
	f.Helper()
	before := f.redisTime().Truncate(time.Millisecond)
	publish()
	after := f.redisTime()
	last := f.status().LastPublished
	if last.Before(before) || last.After(after) {
		f.Fatalf("%s: last published at %v, want from %v to %v", what, last, before, after)
	}
	return last
}

// wantSilentSince also lets the clock pass that millisecond, so that a later record can be told from it.
func (f *fixture) wantSilentSince(last time.Time, when string) {
	f.Helper()
	f.await("the silence grows", func(s admin.Status) bool { return s.Silence > 2*time.Millisecond })
	before, s, after := f.redisTime(), f.status(), f.redisTime()
	if !s.LastPublished.Equal(last) || s.Silence < before.Sub(last) || s.Silence > after.Sub(last) {
		f.Fatalf("%s: silent for %v since %v, want %v since %v", when, s.Silence, s.LastPublished, after.Sub(last), last)
	}
}

func TestSilenceOfATopicWithoutRecords(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		start := time.Now()
		f := realFixture(t, 2)
		created := f.redisTime()
		f.publish(1, 1, 1, shard.ToGroup(groupName))
		f.drain(count, mode)
		least := f.redisTime().Sub(created)
		if s := f.status(); !s.LastPublished.IsZero() || s.Silence < least || s.Silence > time.Since(start) {
			t.Errorf("silent for %v since %v, want the topic's age of %v", s.Silence, s.LastPublished, least)
		}
	})
}

func TestSilenceOfFramesOutlastsRulesTrimsAndReshards(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.drain(count)
	last := f.wantPublishedBy("frames", func() { f.publish(1, 1, 3) })
	f.drain(count)
	f.retain(time.Millisecond, 1<<20)
	f.wantSilentSince(last, "at first")
	f.retain(time.Millisecond, 1<<20)
	f.wantFrames(0, "after the trim")
	f.wantSilentSince(last, "after the trim")

	f.publish(1, 4, 4, shard.ToGroup(groupName))
	f.wantSilentSince(last, "after an addressed record")
	f.reshard(3)
	f.wantSilentSince(last, "before the group has crossed")
	last = f.wantPublishedBy("frames in the next generation", func() { f.publish(1, 5, 5) })
	f.reshard(2)
	f.drain(count)
	f.retain(time.Millisecond, 1<<20)
	if n := f.generations(topicName); n > 0 {
		t.Fatalf("%d old generations are left", n)
	}
	f.wantSilentSince(last, "after the old generations are deleted")
}

func TestSilenceGoesOnWhileTimersFire(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.drain(count)
	last := f.wantPublishedBy("a frame", func() { f.publish(1, 1, 1) })
	f.start(func(_ context.Context, r *shard.Record, s *tally) error {
		if _, fired := r.Timer(); fired {
			s.Count++
		} else {
			r.SetTimer("soon", r.Time().Add(5*time.Millisecond), nil)
		}
		return nil
	})
	redistest.Eventually(t, "the timer has fired", func() bool { return f.tallies(groupName)[key(0)].Count == 1 })
	f.wantSilentSince(last, "after the timer")
}

func TestSilenceOfPlainEntriesCountsFromTheirArrival(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := realFixture(t, 2)
		f.drain(count, mode)
		last := f.wantPublishedBy("an entry", func() { f.xadd("key", "a", "value", "1") })
		f.wantSilentSince(last, "with no member")
		f.publish(1, 1, 1, shard.ToGroup(groupName))
		f.drain(count, mode)
		f.wantSilentSince(last, "after it was handled")
		f.must(f.rdb.XTrimMaxLen(t.Context(), topicName, 0).Err())
		f.wantSilentSince(last, "after a trim")
		f.must(f.rdb.Del(t.Context(), topicName).Err())
		f.wantSilentSince(last, "without the stream")
	})
}

func TestSilenceWithIDsThatAreNoTimes(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := realFixture(t, 2)
		f.drain(count, mode)
		for _, id := range []string{"7-1", "1500000000000-0", "9000000000000-0"} {
			last := f.wantPublishedBy("entry "+id+", seen by status", func() {
				f.addEntryAt(id, "key", "a", "value", "1")
				f.status()
			})
			f.wantSilentSince(last, "after entry "+id)
		}
		last := f.wantPublishedBy("an entry that a member saw", func() {
			f.addEntryAt("18000000000000000000-0", "key", "a", "value", "1")
			f.drain(count, mode)
		})
		f.wantSilentSince(last, "after the member has left")
	})
}

func TestSilenceIsToldToAUserWhoMayNotWrite(t *testing.T) {
	t.Parallel()
	addr := redistest.RealAddr(t)
	f := fixtureOn(t, redistest.Client(t, addr), 1)
	f.drain(count)
	f.must(f.rdb.Do(t.Context(), "ACL", "SETUSER", "reader", "on", ">secret", "~*", "+@all", "-@write").Err())
	reader := *f
	reader.rdb = redis.NewClient(&redis.Options{Addr: addr, Username: "reader", Password: "secret"})
	defer reader.rdb.Close()
	last := reader.wantPublishedBy("an entry", func() { f.xadd("key", "a", "value", "1") })
	reader.wantSilentSince(last, "for the reader")
}
