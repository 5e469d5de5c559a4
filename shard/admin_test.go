package shard_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// wantCount returns a check of what an action on letters or entries returns.
func (f *fixture) wantCount(want int) func(int, error) {
	return func(got int, err error) {
		f.Helper()
		if got != want || err != nil {
			f.Fatalf("it was done to %d, want %d: %v", got, want, err)
		}
	}
}

func (f *fixture) keys(pattern string) []string {
	f.Helper()
	keys, err := f.rdb.Keys(f.Context(), pattern).Result()
	f.must(err)
	slices.Sort(keys)
	return keys
}

func (f *fixture) wantKeys(pattern string, want ...string) {
	f.Helper()
	if got := f.keys(pattern); !slices.Equal(got, want) {
		f.Errorf("the keys like %s are %q, want %q", pattern, got, want)
	}
}

func refuse(context.Context, *shard.Record, *tally) error { return shard.Permanent(errDown) }

func TestDeadLettersAreRetriedAndDroppedByID(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 1)
		f.addEntries(1, 1, 3)
		f.drain(refuse, mode)
		a, dead := f.admin(), f.dead()
		if len(dead) != 3 || f.status().Dead != 3 {
			t.Fatalf("dead: %+v", dead)
		}

		f.wantCount(1)(a.DropDead(t.Context(), groupName, dead[2].ID))
		n, err := a.RetryDead(t.Context(), groupName, dead[0].ID, dead[2].ID)
		f.wantRefusal(err, "there is no dead letter "+dead[2].ID.String())
		if s := f.status(); n != 1 || s.Dead != 1 || s.Lag != 1 {
			t.Fatalf("%d were retried, and the status is %+v", n, s)
		}

		f.drain(refuse, mode) // it dies again, and keeps its name
		if again := f.dead(); len(again) != 2 || again[1].ID != dead[0].ID || !again[1].Created.Equal(dead[0].Created) {
			t.Fatalf("dead: %+v, and before: %+v", again, dead)
		}
		f.wantCount(2)(a.RetryDead(t.Context(), groupName))
		f.drain(count, mode)
		f.wantTallies(1, 2, false)
		f.wantCount(0)(a.DropDead(t.Context(), groupName))
	})
}

func TestDeadLettersBeyondOnePage(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 1)
		f.addEntries(250, 1, 1)
		f.drain(refuse, mode)
		f.wantCount(250)(f.admin().RetryDead(t.Context(), groupName))
		f.drain(count, mode)
		f.wantClean(250, 1)
	})
}

func TestHeldKeyGoesOnOnceItsLetterIsRetriedOrDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(2, 1, 3)
	opts := []shard.Option{shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour)}
	f.drain(failing(func(r *shard.Record) bool { return number(r) == 1 }), opts...)
	dead := f.dead()
	slices.SortFunc(dead, func(a, b admin.DeadLetter) int { return a.ID.Compare(b.ID) })
	if len(dead) != 2 || !dead[0].Held || string(dead[0].Value) != "1" {
		t.Fatalf("dead: %+v", dead)
	}

	f.wantCount(1)(f.admin().RetryDead(t.Context(), groupName, dead[0].ID))
	f.wantCount(1)(f.admin().DropDead(t.Context(), groupName, dead[1].ID))
	if left := f.dead(); len(left) != 1 {
		t.Errorf("a dropped letter is still listed: %+v", left)
	}
	f.drain(count, opts...)
	if all := f.tallies(groupName); all[key(0)] != clean(3) || all[key(1)].Sum != 2+3 || len(f.dead()) != 0 {
		t.Errorf("the states are %+v, with dead letters %+v", all, f.dead())
	}
}

func TestPendingEntriesAreListedClaimedAndBuried(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	ids := f.diedHolding("gone", 3)
	a, pending := f.admin(), f.pending()
	for i, p := range pending {
		if p.ID.String() != ids[i] || p.Consumer != "gone" || p.Deliveries != 1 {
			t.Errorf("entry %s is listed as %+v", ids[i], p)
		}
	}

	f.wantCount(1)(a.Bury(t.Context(), groupName, pending[2].ID))
	_, err := a.Claim(t.Context(), groupName, pending[2].ID)
	f.wantRefusal(err, "there is no pending entry "+ids[2])
	if dead := f.dead(); len(dead) != 1 || dead[0].Reason != "buried by an operator" || dead[0].Fields["value"] != "3" {
		t.Errorf("dead: %+v", dead)
	}

	f.wantCount(2)(a.Claim(t.Context(), groupName))
	f.drain(count, pod("pod", shard.ClaimAfter(time.Hour))...)
	f.wantClean(1, 2)
	if s := f.status(); s.Lost != 0 || s.Handled != 2 || len(f.pending()) != 0 {
		t.Errorf("the status is %+v", s)
	}
}

func TestLongListOfPendingEntriesHasEachOnce(t *testing.T) {
	t.Parallel()
	for name, addr := range map[string]string{"the tests' server": redistest.Addr(t), "miniredis": miniredis.RunT(t).Addr()} {
		f := fixtureOn(t, redistest.Client(t, addr), 1)
		ids := f.diedHolding("gone", 2001)
		if pending := f.pending(); !slices.EqualFunc(pending, ids, func(p control.PendingEntry, id string) bool { return p.ID.String() == id }) {
			t.Errorf("on %s, the list of %d is not that of the %d entries", name, len(pending), len(ids))
		}
	}
}

func TestEntryThatIsBuriedDuringItsCallHasNoEffect(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(1, 1, 3)
	g := newGate(t, 1)
	f.start(g.before(countAndRecord), pod("pod")...)
	<-g.reached
	f.wantCount(1)(f.admin().Bury(t.Context(), groupName, f.pending()[2].ID))
	g.open()
	f.awaitHandled(2)
	f.wantRecorded(1, 2)
}

func TestAdminNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	_, err := control.Open(t.Context(), f.rdb, "other")
	f.wantCause(err, shard.ErrNotFound)
	a := f.admin()
	_, err = a.Status(t.Context(), groupName)
	f.wantCause(err, shard.ErrNotFound)
	f.wantCause(a.DeleteGroup(t.Context(), groupName), shard.ErrNotFound)
	_, err = a.Output(t.Context(), groupName, "invoices")
	f.wantCause(err, shard.ErrNotFound)

	f.drain(count)
	_, err = a.Claim(t.Context(), groupName)
	f.wantRefusal(err, groupName, "only a competing group has pending entries")
}

// A producer whose clock is a minute ahead, or behind, gives its entries such IDs.
func TestAgeIsNeverNegative(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 1)
		for _, off := range []time.Duration{-time.Minute, time.Minute} {
			f.drain(count, mode)
			f.addEntryAt(shard.ID{Major: uint64(time.Now().Add(off).UnixMilli())}.String(), "key", "k", "value", "1")
			if s := f.status(); s.Lag != 1 || off < 0 && s.Age < time.Minute || off > 0 && s.Age != 0 {
				t.Errorf("with a clock %v off, the lag is %d and its age %v", off, s.Lag, s.Age)
			}
		}
	})
}

// leaveEverything has a group store all that it can, and another consume its output.
func (f *fixture) leaveEverything(mode shard.Option) {
	f.Helper()
	f.addEntries(8, 1, 2)
	f.xadd("key", "k", "value", "1", "event_id", "e")
	f.xadd("neither", "key nor value")
	f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
		if firstOfKey0(r) {
			return errDown
		}
		return countAndRecord(ctx, r, s)
	}, mode, shard.WithAttempts(1))
	f.must(f.topic.Settings(groupName).Set(f.Context(), "zone", "UTC"))
	f.output("counts").drain(countAndRecord)
	_, err := f.admin().RetryDead(f.Context(), groupName, f.dead()[0].ID)
	f.must(err)
}

func TestDeletedGroupLeavesNoKeyAndSparesTheOthers(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.leaveEverything(mode)
		f.must(shard.Consume(t.Context(), f.topic, "audit", count, mode, shard.Drain()))
		audited := f.keys("*audit*")

		f.must(f.admin().DeleteGroup(t.Context(), groupName))
		f.wantKeys("*" + groupName + "*")
		f.wantKeys("*audit*", audited...)
		f.wantRefusal(f.rdb.XPending(t.Context(), topicName, groupName).Err(), "NOGROUP")

		f.drain(count, mode)
		if got := f.tallies(groupName)[key(0)]; got != clean(2) {
			t.Errorf("a new group of that name has %+v", got)
		}
	})
}

func TestDeletedTopicLeavesOnlyThePlainStream(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.leaveEverything(mode)
		_, err := f.topic.Output(t.Context(), "never-came", "invoices")
		f.must(err)
		a := f.admin()
		f.must(a.DeleteTopic(t.Context(), false))
		f.wantKeys("*", topicName)

		if err := a.Retain(t.Context(), control.Retention{Bytes: 1}); !errors.Is(err, shard.ErrLost) {
			t.Errorf("the retention of a deleted topic was set: %v", err)
		}
		f.must(a.DeleteTopic(t.Context(), true))
		f.wantKeys("*")
	})
}

func TestMembersOfADeletedTopicEndAndLeaveNoKey(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.addEntries(4, 1, 1)
		member := f.start(count, mode, shard.WithLease(200*time.Millisecond))
		f.awaitHandled(4)
		f.must(f.admin().DeleteTopic(t.Context(), true))
		if member.wait() == nil {
			t.Error("the member ended without an error")
		}
		f.wantKeys("*")
	})
}

func TestMembersOfADeletedGroupEndAndLeaveNoKey(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.addEntries(4, 1, 1)
		member := f.start(count, mode, shard.WithLease(200*time.Millisecond))
		f.awaitHandled(4)
		f.must(f.admin().DeleteGroup(t.Context(), groupName))
		f.wantRefusal(member.wait(), "the group was deleted")
		f.wantKeys("*" + groupName + "*")
	})
}

func TestEveryUnfinishedRecordHasAnAge(t *testing.T) {
	const waited = 300 * time.Millisecond
	hang := func(ctx context.Context, _ *shard.Record, _ *tally) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for name, handler := range map[string]shard.Handler[tally]{"running": hang, "held": fail} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			f.publish(1, 1, 1)
			f.outlast(waited)
			member := f.start(handler, shard.WithAttempts(1), shard.WithGrace(100*time.Millisecond))
			f.await("it is parked", func(s admin.Status) bool { return s.Parked == 1 })
			f.must(member.stop())
			if s := f.status(); s.Lag != 1 || s.Age < waited || s.Age > time.Hour {
				t.Errorf("the lag is %d, with the age %v", s.Lag, s.Age)
			}
		})
	}
	t.Run("routed", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, 1)
		f.drain(count)
		f.addEntryAt(shard.ID{Major: uint64(time.Now().Add(-time.Minute).UnixMilli())}.String(), "key", "k", "value", "1")
		f.must(shard.Consume(t.Context(), f.topic, "other", count, shard.Drain()))
		if s := f.status(); s.Router.Lag != 0 || s.Lag != 1 || s.Age < time.Minute {
			t.Errorf("the lag is %d, with the age %v", s.Lag, s.Age)
		}
	})
}
