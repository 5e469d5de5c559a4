package shard_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// bothModes runs a test with the options for an ordered group, and for a competing one.
func bothModes(t *testing.T, test func(t *testing.T, mode shard.Option)) {
	t.Parallel()
	t.Run("ordered", func(t *testing.T) { t.Parallel(); test(t, shard.WithName("pod-1")) })
	t.Run("competing", func(t *testing.T) { t.Parallel(); test(t, shard.Competing()) })
}

// addEntries is publish for the plain stream.
func (f *fixture) addEntries(keys, from, to int) {
	f.Helper()
	f.publish(keys, from, to, shard.AsEntries(nil))
}

func (f *fixture) addEntryAt(id string, fields ...string) {
	f.Helper()
	f.must(f.rdb.XAdd(f.Context(), &redis.XAddArgs{Stream: topicName, ID: id, Values: fields}).Err())
}

// decodeBy reads the key from a field of this name, and the value from "n".
func decodeBy(keyField string) shard.Option {
	return shard.WithDecoder(func(e shard.Entry) (string, []byte, error) {
		key, ok := e.Lookup(keyField)
		n, _ := e.Lookup("n")
		switch {
		case key == "heartbeat":
			return "", nil, fmt.Errorf("of no interest: %w", shard.ErrFiltered)
		case key == "panic":
			panic("out of range")
		case !ok:
			return "", nil, errors.New("there is no " + keyField)
		}
		return key, []byte(n), nil
	})
}

func TestRoutersSuccessorBatchesDifferently(t *testing.T) {
	t.Parallel()
	const keys = 10
	f := slottedFixture(t, 2)
	f.must(shard.Consume(t.Context(), f.topic, "idle", count, shard.Drain()))
	f.addEntries(keys, 1, 1)
	f.drain(count)
	before := f.status()

	// The first router gets rounds 2 and 3 into the second shard alone.
	f.jam(0)
	f.addEntries(keys, 2, 3)
	first := f.start(count)
	s := f.await("the second shard is ahead", func(s admin.Status) bool { return s.Shards[1].Handled > before.Shards[1].Handled })
	if s.Shards[0].Handled != before.Shards[0].Handled || s.Router.Lag != 2*keys {
		t.Fatalf("the router did not stop halfway: %+v", s)
	}
	f.must(first.stop())

	f.unjam(0)
	f.addEntries(keys, 4, 30)
	f.drain(count)
	f.wantClean(keys, 30)
}

func TestRouterKeepsOrderWhileItsLeaseMoves(t *testing.T) {
	t.Parallel()
	const keys, rounds = 20, 40
	f := newFixture(t, 4)
	for turn := range 3 {
		far, link := f.overLink()
		member := far.start(count, shard.WithLease(200*time.Millisecond), shard.WithGrace(50*time.Millisecond))
		f.addEntries(keys, turn*rounds+1, (turn+1)*rounds)
		f.awaitHandled(turn*rounds*keys + 1)
		link.Cut()
		f.must(member.stop())
	}
	f.drain(count)
	f.wantClean(keys, 3*rounds)
}

func TestUnreadableEntriesAreDeadAndBlockNothing(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.addEntryAt("1000-0", "symbol", "a", "n", "1")
		f.addEntryAt("2000-0", "code", "b", "n", "1")
		f.addEntryAt("3000-0", "symbol", "heartbeat")
		f.addEntryAt("4000-0", "symbol", "panic")
		f.addEntryAt("5000-0", "symbol", strings.Repeat("x", 1025))
		f.addEntryAt("6000-0", "symbol", "a", "n", "2")
		f.drain(count, mode, decodeBy("symbol"))
		f.wantClean(1, 2)

		dead := f.dead()
		if s := f.status(); len(dead) != 3 || s.Dead != 3 || s.Handled != 2 || s.Lag != 0 || !f.logged("record is dead") {
			t.Fatalf("%d dead letters, and %+v", len(dead), s.Figures)
		}
		for i, reason := range []string{"there is no symbol", "out of range", "1025 bytes"} {
			if !strings.Contains(dead[i].Reason, reason) {
				t.Errorf("the reason %q lacks %q", dead[i].Reason, reason)
			}
		}
		if d := dead[0]; d.ID.String() != "2000-0" || d.Shard != -1 || d.Attempts != 1 || d.Created.Unix() != 2 ||
			!maps.Equal(d.Fields, map[string]string{"code": "b", "n": "1"}) {
			t.Errorf("the first letter is %+v", d)
		}

		// A retry is read by the present decoder, and what fails again is dead again.
		if n, err := f.admin().RetryDead(t.Context(), groupName); n != 3 || err != nil {
			t.Fatalf("%d letters were retried: %v", n, err)
		}
		f.drain(count, mode, decodeBy("code"))
		if got := f.tallies(groupName)["b"]; got != clean(1) {
			t.Errorf("the retried entry left %+v", got)
		}
		dead = f.dead()
		if len(dead) != 2 || dead[0].ID.String() != "4000-0" || dead[0].Reason != "there is no code" {
			t.Fatalf("the letters are now %+v", dead)
		}

		n, err := f.admin().DropDead(t.Context(), groupName, dead[0].ID, shard.ID{Major: 7})
		f.wantRefusal(err, "no dead letter 7-0")
		if n != 1 || len(f.dead()) != 1 {
			t.Errorf("%d letters were dropped, and %d are left", n, len(f.dead()))
		}
	})
}

func TestEntriesCarryEventIDAndHeaders(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		id := f.xadd("key", "a", "value", "1", "event_id", "e1", "header.z", "last", "header.trace", "t1", "header.m", "")
		f.xadd("key", "a", "value", "repeat", "event_id", "e1")
		pub := f.topic.NewPublisher(shard.AsEntries(nil))
		f.must(pub.Publish(t.Context(), "a", []byte("repeat"), shard.WithIdempotencyKey("e1")))
		f.must(pub.Publish(t.Context(), "a", []byte("2"), shard.WithIdempotencyKey("e2"), shard.WithHeader("trace", "t2")))

		var got []string
		var times []time.Time
		f.drain(func(_ context.Context, r *shard.Record, _ *tally) error {
			line := string(r.Value()) + " " + r.IdempotencyKey()
			for name, value := range r.Headers() {
				line += " " + name + "=" + value
			}
			got, times = append(got, line), append(times, r.Time())
			return nil
		}, mode)
		if want := []string{"1 e1 m= trace=t1 z=last", "2 e2 trace=t2"}; !slices.Equal(got, want) {
			t.Fatalf("the handler saw %q, want %q", got, want)
		}
		if !strings.HasPrefix(id, strconv.FormatInt(times[0].UnixMilli(), 10)+"-") {
			t.Errorf("entry %s has the time %v", id, times[0])
		}
		if s := f.status(); s.Duplicates != 2 || s.Handled != 2 {
			t.Errorf("%d duplicates and %d handled, want 2 and 2", s.Duplicates, s.Handled)
		}
	})
}

func TestForeignGroupIsNotDisturbed(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.addEntries(5, 1, 4)
		f.readAsStranger("legacy", 3)
		f.drain(count, mode)
		f.wantClean(5, 4)
		f.must(f.admin().DeleteTopic(t.Context(), false))

		pending, unread := f.rdb.XPending(t.Context(), topicName, "legacy").Val(), f.readAsStranger("legacy", 100)
		if pending.Consumers["stranger"] != 3 || len(unread) != 17 {
			t.Errorf("the foreign group has %+v pending and %d unread, want 3 and 17", pending, len(unread))
		}
	})
}

// readAsStranger reads for another program's Redis group, and returns the IDs.
func (f *fixture) readAsStranger(group string, count int64) (ids []string) {
	f.Helper()
	if err := f.rdb.XGroupCreate(f.Context(), topicName, group, "0").Err(); !redis.HasErrorPrefix(err, "BUSYGROUP") {
		f.must(err)
	}
	streams, err := f.rdb.XReadGroup(f.Context(), &redis.XReadGroupArgs{
		Group: group, Consumer: "stranger", Streams: []string{topicName, ">"}, Count: count, Block: -1,
	}).Result()
	f.must(err)
	for _, m := range streams[0].Messages {
		ids = append(ids, m.ID)
	}
	return ids
}

func TestMemberWithoutDecoderLeavesTheRouting(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.start(count, shard.WithName("plain"), shard.WithLease(200*time.Millisecond))
	f.await("it routes", func(s admin.Status) bool { return s.Router.Owner == "plain" })

	// Without the decoder, these would be read as another key, and as unreadable.
	ctx, stop := context.WithCancel(t.Context())
	var other sync.WaitGroup
	var err error
	other.Go(func() { err = shard.Consume(ctx, f.topic, "audit", count, decodeBy("symbol")) })
	redistest.Eventually(t, "the decoder is announced", func() bool { return f.rdb.HExists(ctx, f.only("*:meta"), topicName+"/audit decoder").Val() })
	f.xadd("symbol", "a", "n", "1", "key", "wrong", "value", "9")
	f.awaitHandled(1)
	f.xadd("symbol", "a", "n", "2")
	f.await("the router has committed both", func(s admin.Status) bool { return s.Handled == 2 && s.Router.Lag == 0 })
	stop()
	other.Wait()
	f.must(err)

	// Once the decoder's group is gone, it routes again.
	f.must(f.admin().DeleteGroup(t.Context(), "audit"))
	f.xadd("key", "a", "value", "3")
	if s := f.awaitHandled(3); s.Dead != 0 {
		t.Errorf("%d entries are dead", s.Dead)
	}
	f.wantClean(1, 3)
}

func TestStartAppliesToEntriesAndOnlyToANewGroup(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		for name, start := range map[string]shard.Option{"now": shard.FromNow(), "time": shard.From(time.UnixMilli(2000))} {
			t.Run(name, func(t *testing.T) {
				f := newFixture(t, 2)
				f.addEntryAt("1999-7", "key", "early", "value", "1")
				f.drain(count, mode, start)
				f.addEntryAt("2000-0", "key", "a", "value", "1")
				f.xadd("key", "a", "value", "2")
				f.drain(count, mode, shard.FromNow())
				f.wantClean(1, 2)
				if s := f.status(); s.Lag != 0 || s.Lost != 0 || s.Handled != 2 {
					t.Errorf("the figures are %+v", s.Figures)
				}
			})
		}
	})
}

func TestPlainKeyOfAnotherTypeIsNamedAndSpared(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		const named = `the Redis key "orders" must be a stream`
		f := realFixture(t, 1)
		f.must(f.rdb.Set(t.Context(), topicName, "theirs", 0).Err())
		f.wantRefusal(shard.Consume(t.Context(), f.topic, groupName, count, mode), named)
		f.wantRefusal(f.topic.NewPublisher(shard.AsEntries(nil)).Publish(t.Context(), "k", nil), named)

		f.must(f.rdb.Del(t.Context(), topicName).Err())
		f.addEntries(1, 1, 1)
		member := f.start(count, mode)
		f.awaitHandled(1)
		f.must(f.rdb.Set(t.Context(), topicName, "theirs", 0).Err())
		f.wantRefusal(member.wait(), named)

		f.must(f.admin().DeleteTopic(t.Context(), true))
		if got := f.rdb.Get(t.Context(), topicName).Val(); got != "theirs" {
			t.Errorf("the key now has %q", got)
		}
	})
}

func TestForeignTrimOfThePlainStreamIsALoss(t *testing.T) {
	for _, keep := range []int64{0, 4} {
		t.Run(fmt.Sprint("MAXLEN ", keep), func(t *testing.T) {
			bothModes(t, func(t *testing.T, mode shard.Option) {
				f := realFixture(t, 2)
				f.addEntries(1, 1, 5)
				f.drain(count, mode)
				f.addEntries(1, 6, 15)
				f.must(f.rdb.XTrimMaxLen(t.Context(), topicName, keep).Err())
				if s := f.status(); s.Lag != 10 {
					t.Errorf("the lag is %d before the loss is seen, want 10", s.Lag)
				}
				f.drain(count, mode)
				if s := f.status(); s.Lost != 10-keep || s.Handled != 5+keep || s.Lag != 0 || !f.logged("data was lost") {
					t.Errorf("the figures are %+v", s.Figures)
				}
			})
		})
	}
}

func TestRouterSeesAPlainStreamThatWasBegunAnew(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 2)
	f.addEntries(1, 1, 5)
	f.drain(count)

	f.must(f.rdb.Del(t.Context(), topicName).Err())
	f.addEntries(1, 6, 8)
	if s := f.status(); s.Lag == 0 {
		t.Error("the lag is 0 with entries to route")
	}
	f.drain(count)
	f.wantClean(1, 8)

	// Its IDs may also begin below the router's position.
	f.must(f.rdb.Del(t.Context(), topicName).Err())
	f.addEntryAt("1-0", "key", "another", "value", "1")
	f.drain(count)
	if s := f.status(); s.Handled != 9 || s.Lost != 0 {
		t.Errorf("%d entries are handled and %d lost, want 9 and 0", s.Handled, s.Lost)
	}
}
