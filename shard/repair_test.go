package shard_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

func TestSetStateIsNotOverwrittenByTheOwner(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string][]shard.Option{"ordered": nil, "competing": {shard.Competing()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := realFixture(t, 2)
			f.start(count, mode...)
			f.publish(2, 1, 3, shard.AsEntries(nil))
			f.awaitHandled(6)
			f.must(shard.SetState(t.Context(), f.topic, groupName, key(0), tally{Count: 100, Last: 3}))
			f.must(shard.DeleteState(t.Context(), f.topic, groupName, key(1)))
			f.publish(2, 4, 4, shard.AsEntries(nil))
			f.awaitHandled(8)
			if got := f.tallies(groupName); got[key(0)] != (tally{101, 4, 4, 0}) || got[key(1)] != (tally{1, 4, 4, 1}) {
				t.Errorf("the states are %+v", got)
			}
		})
	}
}

func TestARepairMendsAHaltedShardAndAHeldKey(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.drain(count)
	f.must(f.admin().SetStates(t.Context(), groupName, control.State{Key: key(0), Data: []byte("{")}, control.State{Key: key(1), Data: []byte(`{"Count":-1}`)}))
	f.publish(2, 1, 3)
	f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
		if s.Count < 0 {
			return errors.New("the count is negative")
		}
		return count(ctx, r, s)
	}, shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour), shard.WithLease(300*time.Millisecond))
	f.await("the shard is halted", func(s admin.Status) bool { return strings.Contains(s.Halted, key(0)) })
	f.must(shard.DeleteState(t.Context(), f.topic, groupName, key(0)))
	f.await("the other key is held", func(s admin.Status) bool { return s.Halted == "" && s.Held == 1 && s.Handled == 3 })
	f.must(shard.SetState(t.Context(), f.topic, groupName, key(1), tally{}))
	f.awaitHandled(6)
	f.wantClean(2, 3)
}

func (f *fixture) rewind(r control.Rewind) control.Rewound {
	f.Helper()
	f.must(f.admin().PauseGroup(f.Context(), groupName, true))
	done, err := f.admin().Rewind(f.Context(), groupName, r)
	f.must(err)
	f.must(f.admin().PauseGroup(f.Context(), groupName, false))
	return done
}

func TestRewind(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string][]shard.Option{"ordered": nil, "competing": {shard.Competing()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := realFixture(t, 2)
			add := func(n string) {
				for k := range 4 {
					f.xadd("key", key(k), "value", n, "event_id", n)
				}
				f.drain(count, append(mode, shard.FromNow())...)
			}
			add("1") // before the group's start
			f.outlast(time.Millisecond)
			middle := time.Now()
			f.outlast(time.Millisecond)
			add("2")
			if _, err := f.admin().Rewind(t.Context(), groupName, control.Rewind{}); err == nil || !strings.Contains(err.Error(), "pause it") {
				t.Errorf("a running group is rewound: %v", err)
			}
			for _, step := range []struct {
				control.Rewind
				records int64
				want    tally
			}{
				{control.Rewind{DryRun: true}, 8, tally{1, 2, 2, 1}},
				{control.Rewind{}, 8, clean(2)},
				{control.Rewind{To: middle, KeepStates: true}, 4, tally{3, 5, 2, 1}},
				{control.Rewind{To: middle}, 4, tally{1, 2, 2, 1}},
			} {
				done := f.rewind(step.Rewind)
				f.drain(count, mode...)
				if got := f.tallies(groupName); done.Records != step.records || len(got) != 4 || got[key(3)] != step.want || f.status().Lost != 0 {
					t.Errorf("%+v: %+v, and then %+v and %+v", step, done, got, f.status().Figures)
				}
			}
		})
	}
}

func TestRewindRefusesOnlyWhatIsGone(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 2)
	before := time.Now()
	f.publish(4, 1, 1)
	f.drain(count)
	f.must(f.admin().Retain(t.Context(), control.Retention{Bytes: 1 << 30}))
	f.must(f.admin().Retain(t.Context(), control.Retention{Age: time.Hour, Bytes: 1 << 30}))
	between := time.Now()
	f.publish(4, 2, 2)
	f.drain(count)
	f.must(f.admin().PauseGroup(t.Context(), groupName, true))
	if _, err := f.admin().Rewind(t.Context(), groupName, control.Rewind{To: before}); err == nil || !strings.Contains(err.Error(), "no longer retained") {
		t.Errorf("got %v, want a refusal", err)
	}
	f.wantClean(4, 2)
	if start, later := f.rewind(control.Rewind{DryRun: true}), f.rewind(control.Rewind{To: between}); !start.Partial || later.Partial || later.Records != 4 {
		t.Errorf("to the start: %+v; to after the last trimmed record: %+v", start, later)
	}
}

func TestRewindTakesTimersAndParkedRecordsAlong(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	publish(t.Context(), f.topic, "order", "in 300ms")
	f.outlast(time.Millisecond)
	middle := time.Now()
	publish(t.Context(), f.topic, "order", "bad")
	f.must(shard.Consume(t.Context(), f.topic, groupName, func(ctx context.Context, r *shard.Record, s *story) error {
		if string(r.Value()) == "bad" {
			return errors.New("bad")
		}
		return tell(ctx, r, s)
	}, shard.Drain(), shard.WithAttempts(1)))
	f.rewind(control.Rewind{To: middle, KeepStates: true})
	if s := f.status(); s.Parked != 0 || s.Held != 0 || s.Lag != 1 {
		t.Errorf("the status is %+v, want the held record unread", s.Figures)
	}
	member := f.inBackground(func(ctx context.Context) error { return shard.Consume(ctx, f.topic, groupName, tell) })
	f.await("the timer has fired", func(s admin.Status) bool { return s.Timers == 0 && s.Lag == 0 })
	f.must(member.stop())
	if got, _, _ := shard.State[story](t.Context(), f.topic, groupName, "order"); len(got) != 3 {
		t.Errorf("the key has had %q, want each record and the timer once", got)
	}
}

func TestARunningMemberFollowsARewindPastItsStart(t *testing.T) {
	f := realFixture(t, 1)
	f.xadd("key", "k", "value", "old")
	f.outlast(time.Millisecond)
	f.inBackground(func(ctx context.Context) error { return shard.Consume(ctx, f.topic, groupName, tell, shard.FromNow()) })
	f.await("a member", func(s admin.Status) bool { return len(s.Members) == 1 })
	f.xadd("key", "k", "value", "new")
	f.awaitHandled(1)
	f.rewind(control.Rewind{})
	f.awaitHandled(3)
	f.wantStory("k", "old", "new")
}

func TestRewindHandlesAgainWhatWasRoutedAfterItsTime(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.xadd("key", key(1), "value", "1", "event_id", "early")
	f.drain(count)
	f.xadd("key", key(0), "value", "1", "event_id", "late")
	f.outlast(time.Millisecond)
	f.xadd("key", key(0), "value", "1", "event_id", "late")
	f.xadd("key", key(1), "value", "1", "event_id", "early")
	f.outlast(time.Millisecond)
	to := f.rdb.Time(t.Context()).Val()
	f.drain(count)

	f.rewind(control.Rewind{To: to})
	f.drain(count)
	if got := f.tallies(groupName); len(got) != 1 || got[key(0)] != clean(1) {
		t.Errorf("the states are %+v, want the late entry once and no repeat", got)
	}
}
