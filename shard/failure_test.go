package shard_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

var (
	errDown = errors.New("downstream is away")
	hasty   = shard.WithBackoff(time.Millisecond, 5*time.Millisecond)
)

// failing counts a record, and then fails if it is told to.
func failing(fails func(*shard.Record) bool) shard.Handler[tally] {
	return func(ctx context.Context, r *shard.Record, s *tally) error {
		if err := count(ctx, r, s); err != nil || !fails(r) {
			return err
		}
		return errDown
	}
}

func firstOfKey0(r *shard.Record) bool { return r.Key() == key(0) && number(r) == 1 }

func TestFirstOfFiveFailsTwice(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.publish(3, 1, 5)
	f.drain(failing(func(r *shard.Record) bool { return firstOfKey0(r) && r.Attempt() <= 2 }), hasty)
	f.wantClean(3, 5)
}

func TestNextOwnerSettlesTheParkedRecordFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(1, 1, 2)
	m := f.start(failing(firstOfKey0), shard.WithBackoff(time.Hour, time.Hour))
	f.await("both records are parked", func(s admin.Status) bool { return s.Parked == 2 && s.Lag == 2 })
	f.must(m.stop())

	var attempts []int
	f.drain(failing(func(r *shard.Record) bool { attempts = append(attempts, r.Attempt()); return false }))
	f.wantClean(1, 2)
	if !slices.Equal(attempts, []int{2, 1}) {
		t.Errorf("the next owner saw the attempts %v", attempts)
	}
}

func TestOneKeyInFiveAlwaysFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	f.publish(50, 1, 20)
	var told atomic.Int32
	f.drain(failing(func(r *shard.Record) bool { return strings.HasSuffix(r.Key(), "0") || strings.HasSuffix(r.Key(), "5") }),
		hasty, shard.OnDead(func(d shard.DeadLetter) {
			told.Add(1)
			if !d.Held || d.Attempts != 5 || !errors.Is(d.Err, errDown) {
				t.Errorf("told of %+v", d)
			}
		}))
	f.wantClean(40, 20)
	if s := f.status(); s.Held != 10 || s.Parked != 200 || told.Load() != 10 || !f.logged("record is dead") {
		t.Errorf("%d callbacks, and the status is %+v", told.Load(), s.Figures)
	}
	for _, d := range f.dead() {
		if !d.Held || string(d.Value) != "1" || d.Reason != errDown.Error() || d.Created.IsZero() {
			t.Errorf("listed: %+v", d)
		}
	}

	// The outage ends, and nobody has to act.
	f.start(count)
	f.awaitHandled(1000)
	f.wantClean(50, 20)
	if len(f.dead()) > 0 {
		t.Errorf("still listed: %+v", f.dead())
	}
}

func TestShardAtItsParkedBudgetWaitsAndSaysWhy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(2, 1, 4000)
	f.start(failing(firstOfKey0), shard.WithParkedBudget(10_000), hasty)
	s := f.await("the shard waits", func(s admin.Status) bool { return s.Waiting != "" && s.Held == 1 })
	if s.Parked > 40 || !strings.Contains(s.Waiting, "budget") {
		t.Errorf("status: %+v", s.Figures)
	}

	// An operator is heard even so.
	_, err := f.admin().DropDead(t.Context(), groupName)
	f.must(err)
	s = f.awaitHandled(7999)
	if got := f.tallies(groupName); got[key(0)].Count != 3999 || got[key(1)] != clean(4000) || s.Waiting != "" || s.Dead != 0 {
		t.Errorf("%+v, with the status %+v", got, s.Figures)
	}
}

func TestSkippedRecordIsRetriedOutOfOrder(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		err      error
		opts     []shard.Option
		attempts int
	}{
		"policy":    {errDown, []shard.Option{shard.SkipDead(), hasty}, 5},
		"permanent": {shard.Permanent(errDown), nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			f.publish(1, 1, 3)
			f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
				if firstOfKey0(r) {
					return c.err
				}
				return count(ctx, r, s)
			}, c.opts...)
			dead := f.dead()
			if len(dead) != 1 || dead[0].Held || dead[0].Attempts != c.attempts {
				t.Fatalf("listed: %+v", dead)
			}

			_, err := f.admin().RetryDead(t.Context(), groupName, dead[0].ID)
			f.must(err)
			f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
				if r.ID() != dead[0].ID {
					t.Errorf("record %v came back as %v", dead[0].ID, r.ID())
				}
				return count(ctx, r, s)
			})
			if got := f.tallies(groupName)[key(0)]; got.Sum != 6 || got.Last != 1 || len(f.dead()) > 0 {
				t.Errorf("got %+v, and listed: %+v", got, f.dead())
			}
		})
	}
}

func TestHotSlowKeyDelaysNoOtherAndShowsInStatus(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	g := newGate(t, 1)
	f.publish(21, 1, 5)
	f.publish(1, 6, 400)
	f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
		g.pass(r)
		return count(ctx, r, s)
	})
	s := f.await("only the hot key is left", func(s admin.Status) bool { return s.Handled == 100 && s.Parked == 400 })
	hot := slices.MaxFunc(s.Shards, func(a, b admin.Shard) int { return int(a.Lag - b.Lag) })
	if hot.Lag != 400 || hot.Owner == "" {
		t.Errorf("the hottest shard is %+v", hot)
	}
	g.open()
	f.awaitHandled(500)
	if f.tallies(groupName)[key(0)] != clean(400) {
		t.Errorf("got %+v", f.tallies(groupName)[key(0)])
	}
}

func TestRepeatIsDroppedAcrossTakeovers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	pub := f.topic.NewPublisher()
	send := func(key, n, id string) {
		f.must(pub.Publish(t.Context(), key, []byte(n), shard.WithIdempotencyKey(id)))
	}
	for _, k := range []string{key(0), key(1)} {
		send(k, "1", "first")
		send(k, "1", "first")
	}
	f.drain(count)
	for _, k := range []string{key(0), key(1)} {
		send(k, "1", "first")
		send(k, "2", "second")
	}
	f.drain(count)
	f.wantClean(2, 2)
	if f.status().Duplicates != 4 {
		t.Errorf("%d duplicates were counted, want 4", f.status().Duplicates)
	}

	// A member has come and gone since, which takes more than this window.
	send(key(0), "3", "first")
	send(key(1), "3", "first")
	f.drain(count, shard.WithIdempotencyWindow(time.Millisecond))
	f.wantClean(2, 3)
}
