package shard_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// pod returns the options of a competing consumer that looks for claims often.
func pod(name string, opts ...shard.Option) []shard.Option {
	return append([]shard.Option{shard.Competing(), shard.WithName(name), shard.WithBlock(10 * time.Millisecond)}, opts...)
}

// before returns a handler that passes the gate, and then calls next.
func (g *gate) before(next shard.Handler[tally]) shard.Handler[tally] {
	return func(ctx context.Context, r *shard.Record, s *tally) error {
		g.pass(r)
		return next(ctx, r, s)
	}
}

// countAndRecord leaves every kind of effect: a state, an output and a row.
func countAndRecord(ctx context.Context, r *shard.Record, s *tally) error {
	err := count(ctx, r, s)
	r.Emit("counts", strconv.AppendInt(nil, int64(s.Count), 10))
	r.PutRow(fmt.Sprintf("%04d", s.Count), r.Value())
	return err
}

// wantRecorded checks that countAndRecord took effect once for each of the
// records 1 to n of each key, in whatever order.
func (f *fixture) wantRecorded(keys, n int) {
	f.Helper()
	f.wantTallies(keys, n, false)
	counts := f.output("counts")
	counts.drain(count)
	counts.wantClean(keys, n)
	for k := range keys {
		sum := 0
		f.must(shard.Rows(f.Context(), f.topic, groupName, key(k), "", "", func(_ string, value []byte) error {
			n, err := strconv.Atoi(string(value))
			sum += n
			return err
		}))
		if sum != clean(n).Sum {
			f.Fatalf("the rows of %s sum to %d, want %d", key(k), sum, clean(n).Sum)
		}
	}
}

func (f *fixture) output(name string) *fixture {
	f.Helper()
	topic, err := f.topic.Output(f.Context(), groupName, name)
	f.must(err)
	return &fixture{TB: f.TB, topic: topic, rdb: f.rdb, logs: f.logs}
}

// readAs has a consumer of a Redis group read n entries, and never answer.
func (f *fixture) readAs(group, consumer string, n int64) (ids []string) {
	f.Helper()
	streams, err := f.rdb.XReadGroup(f.Context(), &redis.XReadGroupArgs{
		Group: group, Consumer: consumer, Streams: []string{topicName, ">"}, Count: n, Block: -1,
	}).Result()
	f.must(err)
	for _, m := range streams[0].Messages {
		ids = append(ids, m.ID)
	}
	return ids
}

// diedHolding leaves what a consumer does that is killed between its read and
// its commit: the records 1 to n of one key, pending under its name.
func (f *fixture) diedHolding(name string, n int) (ids []string) {
	f.Helper()
	f.drain(count, pod(name)...)
	f.addEntries(1, 1, n)
	return f.readAs(groupName, name, int64(n))
}

func (f *fixture) pending() (all []control.PendingEntry) {
	f.Helper()
	f.must(f.admin().Pending(f.Context(), groupName, func(p control.PendingEntry) error {
		all = append(all, p)
		return nil
	}))
	return all
}

func (f *fixture) redisConsumers() []redis.XInfoConsumer {
	f.Helper()
	consumers, err := f.rdb.XInfoConsumers(f.Context(), topicName, groupName).Result()
	f.must(err)
	return consumers
}

func TestCompetitorsLoseAndDoubleNothing(t *testing.T) {
	for name, pods := range map[string][]string{"three names": {"pod-1", "pod-2", "pod-3"}, "one name": {"pod", "pod", "pod"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			f.addEntries(4, 1, 50)
			var members []*running
			for _, name := range pods {
				members = append(members, f.start(countAndRecord, pod(name, shard.WithCount(10), shard.Drain())...))
			}
			for _, m := range members {
				f.must(m.wait())
			}
			f.wantRecorded(4, 50)
			s, byMembers := f.status(), int64(0)
			for _, m := range s.Members {
				byMembers += m.Handled
			}
			if s.Handled != 200 || byMembers != 200 || s.Lag+s.Pending+s.Dead+s.Lost != 0 {
				t.Errorf("the status is %+v", s)
			}
		})
	}
}

// A long run of entries is acknowledged by another way than a short one.
func TestALongRunSettlesNoEntryButItsOwn(t *testing.T) {
	const run = 40
	for name, c := range map[string]struct{ before, taken, after int64 }{
		"an earlier one waits":     {before: 1},
		"a later one waits":        {after: 1},
		"one is taken":             {taken: 1},
		"one for an earlier one":   {before: 1, taken: 1},
		"one for a later one":      {taken: 1, after: 1},
		"nothing else is the case": {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := realFixture(t, 1)
			f.drain(count, pod("pod")...)
			f.addEntries(1, 1, int(c.before+run+c.after))
			var others []string
			if c.before > 0 {
				others = f.readAs(groupName, "pod-2", c.before)
			}
			claim := func(by string, ids ...string) {
				for _, id := range ids {
					f.must(f.rdb.XClaimJustID(t.Context(), &redis.XClaimArgs{Stream: topicName, Group: groupName, Consumer: by, Messages: []string{id}}).Err())
				}
			}
			var once sync.Once
			f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
				once.Do(func() {
					if c.after > 0 {
						others = f.readAs(groupName, "pod", c.after)
					}
					claim("pod", others...)
					if c.taken > 0 {
						claim("pod-2", f.pending()[run/2].ID.String())
					}
				})
				return countAndRecord(ctx, r, s)
			}, pod("pod", shard.Adopt(), shard.WithCount(run), shard.ClaimAfter(time.Second))...)
			f.wantRecorded(1, int(c.before+run+c.after))
		})
	}
}

func TestOvertakenKeyIsHandledAgainAndCounted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(2, 1, 1)
	g, calls := newGate(t, 1), journal{}
	f.start(g.before(func(ctx context.Context, r *shard.Record, s *tally) error {
		_ = calls.note(ctx, r, s)
		return countAndRecord(ctx, r, s)
	}), pod("slow")...)
	<-g.reached
	f.xadd("key", key(0), "value", "2")
	quick := f.start(countAndRecord, pod("quick")...)
	f.awaitHandled(1)
	f.must(quick.stop())
	g.open()
	f.awaitHandled(3)
	f.xadd("key", key(1), "value", "2")

	if s := f.awaitHandled(4); s.Conflicts != 1 {
		t.Errorf("%d conflicts, want 1", s.Conflicts)
	}
	f.wantRecorded(2, 2)
	calls.mu.Lock()
	defer calls.mu.Unlock()
	if !slices.Equal(calls.values[key(0)], []string{"1", "1"}) || !slices.Equal(calls.values[key(1)], []string{"1", "2"}) {
		t.Errorf("the calls were %v; only the overtaken key should have run twice", calls.values)
	}
}

// An output that was made from a state rests on it, even if the call changed nothing.
func TestCallThatOnlyReadsItsStateIsOvertakenToo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(1, 1, 1)
	g := newGate(t, 1)
	f.start(g.before(func(_ context.Context, r *shard.Record, s *tally) error {
		r.Emit("counts", strconv.AppendInt(nil, int64(s.Count), 10))
		return nil
	}), pod("reader")...)
	<-g.reached
	f.addEntries(1, 2, 2)
	f.start(count, pod("writer")...)
	f.awaitHandled(1)
	g.open()
	f.awaitHandled(2)
	counts := f.output("counts")
	counts.drain(count)
	counts.wantClean(1, 1)
}

func TestHandlerWithoutStateHasNoConflicts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(1, 1, 2)
	g := newGate(t, 1)
	var calls atomic.Int64
	var members sync.WaitGroup
	for _, name := range []string{"pod-1", "pod-2"} {
		members.Go(func() {
			if err := shard.Consume(t.Context(), f.topic, groupName, func(_ context.Context, r *shard.Record, _ *struct{}) error {
				g.pass(r)
				calls.Add(1)
				r.Emit("copies", r.Value())
				return nil
			}, pod(name, shard.WithCount(1), shard.Drain())...); err != nil {
				t.Error(err)
			}
		})
	}
	<-g.reached
	f.awaitHandled(1)
	g.open()
	members.Wait()
	if s := f.status(); s.Conflicts != 0 || s.Handled != 2 || calls.Load() != 2 {
		t.Errorf("%d conflicts, %d handled and %d calls, want 0, 2 and 2", s.Conflicts, s.Handled, calls.Load())
	}
}

func TestNothingThatALiveConsumerHoldsIsClaimed(t *testing.T) {
	t.Parallel()
	const entries, claimAfter = 60, 2 * time.Second
	f := newFixture(t, 1)
	f.addEntries(entries, 1, 1)
	g := newGate(t, 1)
	var calls atomic.Int64
	slow := g.before(func(ctx context.Context, r *shard.Record, s *tally) error {
		calls.Add(1)
		time.Sleep(50 * time.Millisecond) // the batch takes half as long again as claimAfter
		return count(ctx, r, s)
	})
	f.start(slow, pod("busy", shard.ClaimAfter(claimAfter))...)
	<-g.reached
	f.start(slow, pod("idle", shard.ClaimAfter(claimAfter))...)
	g.open()

	s := f.awaitHandled(entries)
	if busy := s.Members[0]; busy.Handled != entries || calls.Load() != entries || s.Dead != 0 {
		t.Errorf("%d calls for %d entries, and the status is %+v", calls.Load(), entries, s)
	}
}

func TestStalledConsumersCommitIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(1, 1, 3)
	// Its heartbeat is hours apart, so to the other it looks frozen. Without a
	// state, nothing but the owner of the entries can refuse its commit.
	g := newGate(t, 1)
	copyOut := func(_ context.Context, r *shard.Record, _ *struct{}) error {
		g.pass(r)
		r.Emit("copies", r.Value())
		return nil
	}
	woke := make(chan error)
	go func() {
		opts := pod("a", shard.WithLease(12*time.Hour), shard.ClaimAfter(12*time.Hour), shard.Drain(), shard.WithGrace(time.Hour))
		woke <- shard.Consume(t.Context(), f.topic, groupName, copyOut, opts...)
	}()
	<-g.reached
	f.must(shard.Consume(t.Context(), f.topic, groupName, copyOut, pod("b", shard.ClaimAfter(100*time.Millisecond), shard.Drain())...))
	g.open()
	f.must(<-woke)

	copies := f.output("copies")
	copies.drain(count)
	copies.wantClean(1, 3)
	if s := f.status(); s.Handled != 3 || s.Members[0].Handled != 0 {
		t.Errorf("the status is %+v", s)
	}
}

func TestNamesakeThatTakesRunningEntriesDoublesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(2, 1, 5)
	g := newGate(t, 1)
	first := f.start(g.before(countAndRecord), pod("pod", shard.WithLease(time.Hour), shard.ClaimAfter(time.Hour))...)
	<-g.reached
	f.drain(countAndRecord, pod("pod")...)
	g.open()

	f.addEntries(2, 6, 10) // the first goes on, though its name has left the group
	f.awaitHandled(20)
	f.must(first.stop())
	f.wantRecorded(2, 10)
}

func TestLostRepliesToACompetitor(t *testing.T) {
	for name, marker := range map[string]string{"read": ":inbox\r\n$1\r\n>", "commit": "\r\nappend\r\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			far, link := f.overLink()
			f.addEntries(2, 1, 2)
			f.drain(countAndRecord, pod("pod")...) // Redis now knows the scripts
			f.addEntries(2, 3, 5)
			lost := link.SwallowReply(marker)
			far.drain(countAndRecord, pod("pod", shard.ClaimAfter(200*time.Millisecond))...)
			<-lost
			f.wantRecorded(2, 5)
			if s := f.status(); s.Handled != 10 || s.Lost != 0 {
				t.Errorf("%d handled and %d lost, want 10 and 0", s.Handled, s.Lost)
			}
		})
	}
}

func TestOwnPendingEntriesComeFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.diedHolding("pod-1", 5)
	f.addEntries(1, 6, 10)
	f.drain(count, pod("pod-1", shard.ClaimAfter(time.Hour), shard.WithCount(2))...)
	f.wantClean(1, 10)
}

func TestDeadConsumersEntriesAreClaimedAndItIsRemoved(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.diedHolding("gone", 5)
	f.drain(count, pod("bystander", shard.WithBlock(time.Millisecond), shard.ClaimAfter(100*time.Millisecond))...)
	f.wantClean(1, 5)
	if left := f.redisConsumers(); len(left) != 0 {
		t.Errorf("the Redis group still has %+v", left)
	}
}

func TestDepartedConsumerStaysWhileItHasEntries(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.diedHolding("gone", 2)
	f.addEntries(1, 3, 3)
	member := f.start(count, pod("pod-2", shard.ClaimAfter(time.Hour))...)
	f.awaitHandled(1)
	f.must(member.stop())

	s := f.status()
	gone, other := s.Members[0], s.Members[1]
	if s.Lag != 2 || gone.Live || gone.Pending != 2 || gone.Oldest <= 0 || other.Handled != 1 || other.Pending != 0 {
		t.Errorf("the status is %+v", s)
	}
}

func TestEntryIsDeadAfterFiveDeliveries(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1) // miniredis counts an XCLAIM with JUSTID as a delivery
	f.addEntries(2, 1, 3)
	var attempts []int
	var told []shard.DeadLetter
	f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
		err := countAndRecord(ctx, r, s)
		if !firstOfKey0(r) {
			return err
		}
		attempts = append(attempts, r.Attempt())
		return errDown
	}, pod("pod", hasty, shard.OnDead(func(d shard.DeadLetter) { told = append(told, d) }))...)

	dead := f.dead()
	if !slices.Equal(attempts, []int{1, 2, 3, 4, 5}) || len(told) != 1 || len(dead) != 1 || !f.logged("record is dead") {
		t.Fatalf("attempts %v, told of %+v, listed %+v", attempts, told, dead)
	}
	f.wantCause(told[0].Err, errDown)
	d := dead[0]
	if d.Key != key(0) || d.Attempts != 5 || d.Reason != errDown.Error() || d.Held || d.Fields["value"] != "1" ||
		d.Created.UnixMilli() != int64(d.ID.Major) {
		t.Errorf("the letter is %+v", d)
	}

	f.wantCount(1)(f.admin().RetryDead(t.Context(), groupName))
	f.drain(countAndRecord, pod("pod")...)
	f.wantRecorded(2, 3) // so the failures left no trace
}

func TestPermanentFailureAndUnreadableEntryAreDeadAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.xadd("id", "heartbeat")
	f.xadd("n", "1")
	f.xadd("id", key(0), "n", "7")
	f.xadd("id", key(0), "n", "1")
	f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
		if number(r) == 7 {
			return shard.Permanent(errDown)
		}
		return count(ctx, r, s)
	}, pod("pod", decodeBy("id"))...)
	f.wantClean(1, 1)
	dead := f.dead()
	if len(dead) != 2 || dead[0].Reason != "there is no id" || dead[1].Attempts != 1 || f.status().Handled != 1 {
		t.Errorf("dead: %+v, with %d handled", dead, f.status().Handled)
	}
}

func TestEntryThatKillsItsConsumersIsDeadWithoutAnotherCall(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1) // miniredis counts an XCLAIM with JUSTID as a delivery
	ids := f.diedHolding("pod", 2)
	for range 4 {
		f.must(f.rdb.XClaim(t.Context(), &redis.XClaimArgs{Stream: topicName, Group: groupName, Consumer: "pod", Messages: ids[1:]}).Err())
	}
	f.drain(count, pod("pod")...)
	f.wantClean(1, 1)
	if dead := f.dead(); len(dead) != 1 || dead[0].Attempts != 5 || dead[0].Reason != "delivered 5 times, and never acknowledged" {
		t.Errorf("dead: %+v", dead)
	}
}

func TestForeignConsumersAreRefusedUnlessAdopted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(1, 1, 6)
	f.must(f.rdb.XGroupCreate(t.Context(), topicName, groupName, "0").Err())
	theirs := f.readAs(groupName, "their-pod", 4)
	f.must(f.rdb.XAck(t.Context(), topicName, groupName, theirs[:2]...).Err())

	err := shard.Consume(t.Context(), f.topic, groupName, count, pod("pod")...)
	f.wantCause(err, shard.ErrForeignConsumers)
	f.wantRefusal(err, "their-pod")
	if groups, err := f.admin().Groups(t.Context()); len(groups) > 0 || err != nil {
		t.Errorf("the refusal left the groups %q, %v", groups, err)
	}

	f.drain(count, pod("pod", shard.Adopt(), shard.ClaimAfter(100*time.Millisecond))...)
	if got, s := f.tallies(groupName)[key(0)], f.status(); got.Sum != 3+4+5+6 || s.Lost != 0 || s.Lag != 0 {
		t.Errorf("the state is %+v and the status %+v, want all that they had not acknowledged", got, s)
	}
}

func TestStoppedCompetitorFinishesItsBatchAndFetchesNoMore(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(1, 1, 10)
	g := newGate(t, 2)
	member := f.start(g.before(count), pod("pod", shard.WithCount(4), shard.WithGrace(time.Hour))...)
	<-g.reached
	member.cancel()
	g.open()
	f.must(member.wait())
	f.wantClean(1, 4)
	if s := f.status(); s.Pending != 0 || s.Lag != 6 || s.Members[0].Live {
		t.Errorf("the status is %+v", s)
	}
}

func TestCallThatOutlastsTheGraceIsHandedBack(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1) // miniredis counts an XCLAIM with JUSTID as a delivery
	f.addEntries(1, 1, 5)
	reached := make(chan struct{})
	member := f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
		if number(r) < 3 {
			return count(ctx, r, s)
		}
		close(reached)
		<-ctx.Done()
		return ctx.Err()
	}, pod("pod-1", shard.WithGrace(4*time.Second), shard.WithAttempts(1))...)
	<-reached
	f.must(member.stop())
	f.wantClean(1, 2)

	f.drain(count, pod("pod-2", shard.ClaimAfter(time.Hour))...)
	f.wantClean(1, 5)
}

func TestRepeatIsDroppedAcrossCompetitors(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	payment := []string{"key", key(0), "value", "1", "event_id", "payment-1"}
	f.xadd(payment...)
	g := newGate(t, 1)
	f.start(g.before(countAndRecord), pod("slow")...)
	<-g.reached
	f.xadd(payment...)
	f.start(countAndRecord, pod("quick")...)
	f.awaitHandled(1)
	g.open()
	f.xadd(payment...)

	s := f.await("both repeats are dropped", func(s admin.Status) bool { return s.Lag == 0 })
	if s.Handled != 1 || s.Duplicates != 2 || s.Conflicts != 1 {
		t.Errorf("%d handled, %d duplicates and %d conflicts, want 1, 2 and 1", s.Handled, s.Duplicates, s.Conflicts)
	}
	f.wantRecorded(1, 1)
}

func TestFailedEntryIsNoRepeatOfItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	for range 2 {
		f.xadd("key", key(0), "value", "1", "event_id", "payment-1")
	}
	f.drain(failing(func(r *shard.Record) bool { return r.Attempt() == 1 }), pod("pod", hasty)...)
	f.wantClean(1, 1)
}

func TestDrainingAnEmptyTopicLeavesAWholeGroup(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	for i := range 20 {
		group := fmt.Sprint("group-", i)
		f.must(shard.Consume(t.Context(), f.topic, group, count, pod("pod", shard.Drain())...))
		f.must(f.rdb.XPending(t.Context(), topicName, group).Err())
		f.only("*:" + group + ":progress")
	}
}

func TestUndecodableStateEndsACompetitor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.addEntries(1, 1, 1)
	f.drain(count, pod("pod")...)
	states := f.only("*:state")
	f.must(f.rdb.HSet(t.Context(), states, key(0), "spoilt").Err())
	f.addEntries(1, 2, 2)
	f.wantRefusal(shard.Consume(t.Context(), f.topic, groupName, count, pod("pod")...), `the state of key "key-0"`)
	if got := f.rdb.HGet(t.Context(), states, key(0)).Val(); got != "spoilt" || f.status().Lag != 1 {
		t.Errorf("the state is now %q, and the lag %d", got, f.status().Lag)
	}
}
