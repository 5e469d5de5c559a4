package shard_test

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

func (f *fixture) reshard(shards int) {
	f.Helper()
	f.must(f.admin().Reshard(f.Context(), shards))
}

func (f *fixture) awaitCrossed(shards int) admin.Status {
	f.Helper()
	return f.await(fmt.Sprint("the group is on ", shards, " shards"), func(s admin.Status) bool {
		return s.Reshard == nil && len(s.Shards) == shards
	})
}

// A tap sees each round trip of a client, and decides whether and how it is made.
type tap func(cmds []redis.Cmder, send func() error) error

func (tap) DialHook(next redis.DialHook) redis.DialHook { return next }

func (t tap) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return t([]redis.Cmder{cmd}, func() error { return next(ctx, cmd) })
	}
}

func (t tap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return t(cmds, func() error { return next(ctx, cmds) })
	}
}

func spoil(cmds []redis.Cmder) error {
	for _, cmd := range cmds {
		cmd.SetErr(errDown)
	}
	return errDown
}

// tapped returns the same topic on a client with a tap.
func (f *fixture) tapped(t tap) *fixture {
	rdb := redistest.Client(f, f.rdb.(*redis.Client).Options().Addr)
	rdb.AddHook(t)
	return fixtureOn(f.TB, rdb, 0)
}

func TestReshardUpAndDownWhileAllRuns(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		const keys = 40
		f := newFixture(t, 4)
		rising := func(ctx context.Context, r *shard.Record, s *tally) error {
			if last, _ := r.Row("id"); last != nil {
				if id, _ := shard.ParseID(string(last)); id.Compare(r.ID()) >= 0 {
					t.Errorf("%s has the ID %v after %v", r.Key(), r.ID(), id)
				}
			} else if s.Count > 0 {
				t.Errorf("%s has lost its row", r.Key())
			}
			r.PutRow("id", []byte(r.ID().String()))
			return count(ctx, r, s)
		}
		f.start(rising)
		f.start(rising)
		f.status()

		pub, rounds := f.topic.NewPublisher(form...), 0
		load := func() {
			for range 5 {
				rounds++
				for k := range keys {
					f.must(pub.Enqueue(t.Context(), key(k), []byte(strconv.Itoa(rounds))))
				}
			}
		}
		for _, shards := range []int{16, 7, 1, 8} {
			load()
			f.reshard(shards)
			load()
			f.awaitCrossed(shards)
		}
		f.must(pub.Close(t.Context()))
		s := f.await("no lag is left", func(s admin.Status) bool { return s.Handled >= int64(keys*rounds) && s.Lag == 0 })
		if s.Handled != int64(keys*rounds) || pub.Counts().Stored != s.Handled {
			t.Errorf("%+v, and %+v, of %d records", s.Figures, pub.Counts(), keys*rounds)
		}
		f.wantClean(keys, rounds)
		f.retain(0, plenty)
		if n, leases := f.generations(topicName), f.keys("*:group:*:leases"); n != 1 || len(leases) != 1 {
			t.Errorf("%d generations are left, with the leases %q", n, leases)
		}
	})
}

func TestOfflineGroupCatchesUpThroughTheOldGenerations(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.publish(10, 1, 5)
	f.drain(count)
	for i, shards := range []int{5, 3} {
		f.publish(10, 6+5*i, 10+5*i)
		f.reshard(shards)
	}
	f.publish(10, 16, 20)
	f.must(shard.Consume(t.Context(), f.topic, "newcomer", count, shard.Drain()))
	if got := f.tallies("newcomer")[key(3)]; got != clean(20) {
		t.Errorf("a group that starts now has %+v", got)
	}
	if s := f.status(); s.Lag != 150 || *s.Reshard != (admin.Reshard{From: 2, To: 3}) {
		t.Errorf("the lag is %d, with %+v", s.Lag, s.Reshard)
	}
	f.wantClean(10, 5)

	seen := 0
	f.must(shard.Scan(t.Context(), f.topic, time.Time{}, false, func(r *shard.Record) error {
		if r.Key() == key(3) {
			seen++
			if number(r) != seen {
				t.Errorf("a scan has %d in place %d", number(r), seen)
			}
		}
		return nil
	}))
	if seen != 20 {
		t.Errorf("a scan has %d records of a key", seen)
	}

	f.drain(count)
	f.wantClean(10, 20)
	f.retain(0, plenty)
	if n := f.generations(topicName); n != 1 {
		t.Errorf("%d generations are left", n)
	}
}

func TestFrameThatLandedBeforeTheSealIsNotSentOn(t *testing.T) {
	t.Parallel()
	for _, deleted := range []bool{false, true} {
		f := newFixture(t, 1)
		var armed atomic.Bool
		pub := f.tapped(func(cmds []redis.Cmder, send func() error) error {
			err := send()
			if !armed.CompareAndSwap(true, false) {
				return err
			}
			f.reshard(3)
			if deleted {
				f.drain(count)
			}
			return spoil(cmds)
		}).topic.NewPublisher()
		f.must(pub.Publish(t.Context(), "k", []byte("1")))
		armed.Store(true)
		f.must(pub.Publish(t.Context(), "k", []byte("2")))
		f.must(pub.Publish(t.Context(), "k", []byte("3")))
		f.must(pub.Close(t.Context()))
		f.drain(count)
		f.wantClean(1, 3)
	}
}

func TestPublisherWithTheOldTableCannotOvertake(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	old := f.topic.NewPublisher()
	f.must(old.Publish(t.Context(), "k", []byte("1")))
	f.reshard(5)
	f.must(f.topic.NewPublisher().Publish(t.Context(), "k", []byte("2")))
	f.must(old.Publish(t.Context(), "k", []byte("3")))
	f.drain(count)
	f.wantClean(1, 3)
}

func TestHeldKeyMovesWithAllThatItHas(t *testing.T) {
	t.Parallel()
	const keys = 10
	f := newFixture(t, 3)
	var mended atomic.Bool
	handler := func(ctx context.Context, r *shard.Record, s *tally) error {
		switch {
		case r.Key() == "skipped" && !mended.Load():
			return shard.Permanent(errDown)
		case firstOfKey0(r) && !mended.Load():
			return errDown
		}
		return count(ctx, r, s)
	}
	f.start(handler, shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour))
	f.publish(keys, 1, 3)
	pub := f.topic.NewPublisher()
	f.must(pub.Publish(t.Context(), "skipped", []byte("1"), shard.WithIdempotencyKey("once")))
	f.await("two letters are dead", func(s admin.Status) bool { return s.Dead == 2 })

	f.reshard(7)
	f.publish(keys, 4, 6)
	f.must(pub.Publish(t.Context(), "skipped", []byte("1"), shard.WithIdempotencyKey("once")))
	f.awaitCrossed(7)
	f.await("only the held key waits", func(s admin.Status) bool {
		return s.Handled == 6*(keys-1) && s.Parked == 6 && s.Held == 1 && s.Dead == 2 && s.Duplicates == 1
	})

	mended.Store(true)
	f.wantCount(2)(f.admin().RetryDead(t.Context(), groupName))
	f.awaitHandled(6*keys + 1)
	if all := f.tallies(groupName); all[key(0)] != clean(6) || all["skipped"] != clean(1) {
		t.Errorf("the held key has %+v, and the skipped one %+v", all[key(0)], all["skipped"])
	}
}

func TestSourceResumesAfterReshards(t *testing.T) {
	t.Parallel()
	f := slottedFixture(t, 2)
	tp := tape{name: "a.csv", rounds: 30}
	f.drain(count)
	pub := f.topic.NewPublisher(shard.FromSource(tp.name))
	f.must(tp.enqueue(t.Context(), pub, 1, 5))
	f.must(pub.Flush(t.Context()))

	// One shard is left far behind the other, which no single mark could express.
	f.jam(0)
	f.must(tp.enqueue(t.Context(), pub, 6, 20))
	first := f.status().Shards[0].Lag
	stored := f.await("the second shard has its part", func(s admin.Status) bool { return s.Shards[1].Lag == 4*(50-first) }).Lag
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	f.wantCause(pub.Close(ended), context.Canceled)

	f.reshard(5)
	f.drain(count)
	f.wantPlayed(tape{name: tp.name, rounds: 25}, shard.Counts{Skipped: stored, Stored: 250 - stored})
	f.reshard(3)
	_, err := f.play(tape{tp.name, 30, 2})
	f.wantCause(err, shard.ErrSourceChanged)
	f.wantPlayed(tp, shard.Counts{Skipped: 250, Stored: 50})
	f.drain(count)
	f.wantClean(sourceKeys, 30)

	f.must(f.topic.ForgetSource(t.Context(), tp.name))
	f.wantPlayed(tape{name: tp.name, rounds: 1}, shard.Counts{Stored: 10})
}

func TestRouterResumesAfterAReshard(t *testing.T) {
	t.Parallel()
	const keys = 10
	f := slottedFixture(t, 2)
	f.must(shard.Consume(t.Context(), f.topic, "idle", count, shard.Drain()))
	f.addEntries(keys, 1, 1)
	f.drain(count)

	// The first router gets rounds 2 and 3 into the second shard alone.
	f.jam(0)
	f.addEntries(keys, 2, 3)
	first := f.start(count)
	f.awaitHandled(keys + 1)
	f.must(first.stop())

	f.reshard(5)
	f.addEntries(keys, 4, 6)
	f.drain(count)
	f.wantClean(keys, 6)
}

func TestOutputsFollowAReshard(t *testing.T) {
	t.Parallel()
	const keys = 20
	f := newFixture(t, 4)
	output, err := f.topic.Output(t.Context(), groupName, "copies")
	f.must(err)
	second := &fixture{TB: t, topic: output, rdb: f.rdb, logs: f.logs}
	follower := second.start(count)
	copying := func(_ context.Context, r *shard.Record, _ *tally) error {
		r.Emit("copies", r.Value())
		return nil
	}
	f.publish(keys, 1, 5)
	f.drain(copying)
	f.reshard(9)
	f.drain(copying) // which emits nothing in this generation
	f.reshard(2)
	f.publish(keys, 6, 10)
	f.drain(copying)
	second.drain(count)
	f.must(follower.stop())
	second.wantClean(keys, 10)

	// What the output has is kept for its age, whatever its generation.
	records := 0
	f.must(shard.Scan(t.Context(), output, time.Time{}, false, func(*shard.Record) error { records++; return nil }))
	if records != 10*keys {
		t.Errorf("the output has %d records", records)
	}
	f.must(f.admin().Retain(t.Context(), control.Retention{Bytes: 1 << 20}))
	if n := f.generations(output.Name()); n != 1 {
		t.Errorf("the output has %d generations", n)
	}
}

// The reshard is cut off after each of its round trips in turn.
func TestInterruptedReshardIsFinishedByWhoeverComes(t *testing.T) {
	t.Parallel()
	f := slottedFixture(t, 2)
	f.drain(count)
	pub := f.topic.NewPublisher()
	rounds, halfway := 0, 0
	for trips, done := 0, false; !done; trips++ {
		var left atomic.Int64
		left.Store(100)
		ops := f.tapped(func(cmds []redis.Cmder, send func() error) error {
			if left.Add(-1) < 0 {
				return spoil(cmds)
			}
			return send()
		}).admin()
		left.Store(int64(trips))
		done = ops.Reshard(t.Context(), 4+2*(trips%2)) == nil

		if f.status().Reshard != nil && !done {
			halfway++
		}
		for k := range 5 {
			f.must(pub.Publish(t.Context(), key(k), []byte(strconv.Itoa(rounds+1))))
		}
		rounds++
		f.drain(count)
		if s := f.status(); s.Reshard != nil {
			t.Fatalf("after %d round trips and a drain there is still %+v", trips, s.Reshard)
		}
	}
	f.must(pub.Close(t.Context()))
	f.wantClean(5, rounds)
	if halfway == 0 {
		t.Error("no attempt was cut off halfway")
	}
}

func TestFormerNumberOfShardsOnlyWarns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	f.reshard(6)
	if again := fixtureOn(t, f.rdb, 4); again.topic.Shards() != 6 || !again.logged("resharded") {
		t.Errorf("the topic has %d shards, and no warning", again.topic.Shards())
	}
	_, err := shard.Open(t.Context(), f.rdb, topicName, shard.WithShards(5))
	f.wantRefusal(err, "has 6 shards", "the 5")
	f.wantRefusal(f.admin().Reshard(t.Context(), 1025), "1 to 1024")
}

func TestReshardOnACluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	f := fixtureOn(t, cluster.Client(t), 4)
	emitting := func(ctx context.Context, r *shard.Record, s *tally) error {
		r.Emit("copies", r.Value())
		r.PutRow("last", r.Value())
		return count(ctx, r, s)
	}
	f.start(emitting)
	f.publish(30, 1, 5)
	f.reshard(7)
	f.addEntries(30, 6, 10)
	f.awaitCrossed(8) // a multiple of its slots
	f.awaitHandled(300)
	f.wantClean(30, 10)
}
