package shard_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// A gate stops the first call for one number of key-0, until it is opened.
type gate struct {
	number          int
	reached, opened chan struct{}
	taken           atomic.Bool
	open            func()
}

func newGate(t *testing.T, number int) *gate {
	g := &gate{number: number, reached: make(chan struct{}), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	t.Cleanup(g.open)
	return g
}

func (g *gate) pass(r *shard.Record) (stopped bool) {
	stopped = r.Key() == key(0) && number(r) == g.number && !g.taken.Swap(true)
	if stopped {
		close(g.reached)
		<-g.opened
	}
	return stopped
}

// awaitShares waits until the members own so many shards each, most first.
func (f *fixture) awaitShares(shares ...int) admin.Status {
	f.Helper()
	return f.await("the shards are shared", func(s admin.Status) bool {
		var got []int
		for _, m := range s.Members {
			got = append(got, m.Shards)
		}
		slices.Sort(got)
		slices.Reverse(got)
		return slices.Equal(got, shares) && !slices.ContainsFunc(s.Shards, func(s admin.Shard) bool { return s.Owner == "" })
	})
}

// An owner that was frozen does not know that its lease has gone. Here it has
// a lease too long to doubt, and the shard is taken from under it.
func TestFormerOwnersCommitIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	var usurp atomic.Bool
	f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
		if usurp.Swap(false) {
			s.Sum += 1000 // must never be seen
			f.rdb.HSet(ctx, f.only("*:group:*:leases"), "0", "another - 0 9 successor")
		}
		return count(ctx, r, s)
	}, shard.WithLease(time.Hour))

	// Twice, because the one renewal that follows a join may find out first.
	for n := 1; n <= 2; n++ {
		usurp.Store(true)
		f.publish(1, n, n)
		f.awaitHandled(n)
	}
	f.wantClean(1, 2)
	if f.status().Refused == 0 {
		t.Error("no refusal was counted")
	}
}

func TestLapsedLeaseWonAgainRunsNoKeyTwiceAtOnce(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	f, link := fixtureOn(t, redistest.Client(t, addr), 1), redistest.NewLink(t, addr)
	g := newGate(t, 2)
	var running atomic.Int32
	var blocked atomic.Pointer[context.Context]
	f.publish(2, 1, 3)
	fixtureOn(t, redistest.Client(t, link.Addr), 1).start(func(ctx context.Context, r *shard.Record, s *tally) error {
		if r.Key() == key(0) {
			if running.Add(1) > 1 {
				t.Error("key-0 runs twice at once")
			}
			defer running.Add(-1)
			blocked.Store(&ctx)
		}
		g.pass(r)
		return count(ctx, r, s)
	}, shard.WithLease(time.Second))
	<-g.reached

	epoch, ctx := f.status().Shards[0].Epoch, *blocked.Load()
	link.Cut()
	<-ctx.Done()
	if !errors.Is(context.Cause(ctx), coordinator.ErrLeaseInDoubt) {
		t.Errorf("the call was cancelled with %v", context.Cause(ctx))
	}
	link.Heal()
	f.await("the other key is done under a new lease", func(s admin.Status) bool {
		return s.Shards[0].Epoch > epoch && f.tallies(groupName)[key(1)] == clean(3)
	})
	g.open()
	f.awaitHandled(6)
	f.wantClean(2, 3)
}

// With a lease of an hour, only a handover can move a shard.
func TestRollingRestartHandlesNothingTwice(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 6)
	var calls atomic.Int64
	member := func() *running {
		return f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
			calls.Add(1)
			return count(ctx, r, s)
		}, shard.WithLease(time.Hour), shard.WithName("twin"))
	}
	members := []*running{member(), member(), member()}
	f.awaitShares(2, 2, 2)
	const keys, step = 40, 100
	for i, m := range members {
		f.publish(keys, i*step+1, (i+1)*step)
		f.must(m.stop())
		member()
	}
	f.awaitHandled(keys * 3 * step)
	f.wantClean(keys, 3*step)
	if calls.Load() != keys*3*step {
		t.Errorf("%d calls for %d records", calls.Load(), keys*3*step)
	}
}

func TestNewcomerTakesOnlyItsShare(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 16)
	join := func(name string) { f.start(count, shard.WithName(name), shard.WithLease(time.Minute)) }
	join("a")
	join("b")
	before := f.awaitShares(8, 8)
	join("c")
	for i, s := range f.awaitShares(6, 5, 5).Shards {
		if s.Owner != "c" && (s.Owner != before.Shards[i].Owner || s.Epoch != before.Shards[i].Epoch) {
			t.Errorf("shard %d went from %+v to %+v", i, before.Shards[i], s)
		}
	}
}

func TestCallThatOutlastsTheGraceIsLeftToTheNextOwner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	g := newGate(t, 2)
	f.publish(1, 1, 3)
	m := f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
		g.pass(r)
		return count(ctx, r, s)
	}, shard.WithGrace(200*time.Millisecond))
	<-g.reached
	f.must(m.stop())
	f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
		if r.Attempt() != 1 {
			t.Errorf("the handover cost record %v an attempt", r.ID())
		}
		return count(ctx, r, s)
	})
	f.wantClean(1, 3)
}

func TestGroupKeepsItsMode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.drain(count)
	err := shard.Consume(t.Context(), f.topic, groupName, count, shard.Competing())
	if err == nil || !strings.Contains(err.Error(), "ordered, not competing") {
		t.Errorf("got %v", err)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	err := shard.Consume(t.Context(), f.topic, groupName, count, shard.WithConcurrency(0), shard.WithBackoff(time.Minute, time.Second))
	if err == nil || !strings.Contains(err.Error(), "concurrency (0)") || !strings.Contains(err.Error(), "(1s) must be from 1m0s") {
		t.Errorf("got %v", err)
	}
}

func TestMembersWithOneNameBothWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	var worked [2]atomic.Bool
	for i := range worked {
		f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
			worked[i].Store(true)
			return count(ctx, r, s)
		}, shard.WithName("pod"), shard.WithLease(time.Minute))
	}
	f.awaitShares(2, 2)
	f.publish(50, 1, 10)
	f.awaitHandled(500)
	f.wantClean(50, 10)
	if !worked[0].Load() || !worked[1].Load() {
		t.Error("one of them handled nothing")
	}
}

// A member that waited for its read, or for its grace, would take an hour.
func TestIdleMemberStopsDuringABlockingRead(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := realFixture(t, 1)
		member := f.start(count, mode, shard.WithBlock(time.Hour), shard.WithGrace(time.Hour))
		redistest.Eventually(t, "the member is blocked", func() bool {
			return strings.Count(f.rdb.ClientList(t.Context()).Val(), "flags=b") >= 1
		})
		f.must(member.stop())
	})
}
