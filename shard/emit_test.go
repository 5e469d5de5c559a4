package shard_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

const otherTopic = "other/{topic}"

func relay(_ context.Context, r *shard.Record, _ *tally) error {
	r.EmitTo(otherTopic, "to "+r.Key(), r.Value(), shard.WithHeader("via", "relay"))
	return nil
}

// other returns the fixture of the topic that relay emits to.
func (f *fixture) other(shards int) *fixture {
	f.Helper()
	topic, err := shard.Open(f.Context(), f.rdb, otherTopic, shard.WithShards(shards))
	f.must(err)
	return &fixture{f.TB, topic, f.rdb, f.logs}
}

func countRelayed(ctx context.Context, r *shard.Record, s *tally) error {
	if from, _ := r.Emitter(); from.Topic != topicName || from.Group != groupName || "to "+from.Key != r.Key() || from.ID.Major == 0 || r.Header("via") != "relay" {
		s.Disorder++
	}
	return count(ctx, r, s)
}

func TestEmitToJoinsGroupsOfEitherMode(t *testing.T) {
	t.Parallel()
	modes := map[string][]shard.Option{"ordered": nil, "competing": {shard.Competing()}}
	for source, sourceMode := range modes {
		for destination, destinationMode := range modes {
			t.Run(source+" to "+destination, func(t *testing.T) {
				t.Parallel()
				f := realFixture(t, 3)
				other := f.other(2)
				other.drain(countRelayed, destinationMode...)
				for _, from := range []int{1, 11} {
					f.publish(20, from, from+9, shard.AsEntries(nil))
					f.drain(relay, sourceMode...)
					f.must(f.admin().Reshard(t.Context(), from+1))
				}
				other.drain(countRelayed, destinationMode...)
				other.wantClean(20, 20)
			})
		}
	}
}

func TestAMissingOrFullDestinationHoldsTheSourceBack(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.publish(10, 1, 300)
	f.must(f.admin().Retain(t.Context(), control.Retention{Bytes: 1000}))
	source := f.start(relay, shard.Drain())
	waitsFor := func(reason string) func(admin.Status) bool {
		return func(s admin.Status) bool {
			return len(s.Outboxes) == 1 && s.Outboxes[0].Topic == otherTopic && s.Lag > 0 && strings.Contains(s.Waiting, otherTopic) && strings.Contains(s.Waiting, reason)
		}
	}
	f.await("the topic is named", waitsFor("does not exist"))
	var publishing sync.WaitGroup // it waits too, if the outbox was full before the rest was handled
	publishing.Go(func() { f.publish(10, 301, 301) })
	f.await("the source waits", func(s admin.Status) bool { return strings.Contains(s.Shards[0].Waiting, "outbox") && s.Handled < 3010 })

	other := f.other(1)
	publishing.Wait()
	f.must(source.wait())
	f.drain(relay)
	f.must(other.admin().Retain(t.Context(), control.Retention{Bytes: 1000}))
	f.must(f.rdb.HSet(t.Context(), f.only("*}:other*:head"), "slots", 1<<30).Err()) // which leaves it no reserve
	f.publish(10, 302, 302)
	source = f.start(relay, shard.Drain())
	f.await("the topic is named", waitsFor("size limit"))
	other.start(countRelayed)
	f.must(source.wait())
	other.awaitHandled(3020)
	other.wantClean(10, 302)
}

func TestAGroupThatEmitsToItsOwnFullTopicGoesOn(t *testing.T) {
	t.Parallel()
	const records = 2000
	f := realFixture(t, 1)
	f.publish(records, 1, 1)
	f.retain(0, 8<<10)
	f.drain(func(_ context.Context, r *shard.Record, _ *tally) error {
		if number(r) == 1 {
			r.EmitTo(topicName, r.Key(), []byte("2"))
		}
		return nil
	})
	if s := f.status(); s.Handled != 2*records || s.Lag != 0 {
		t.Errorf("the status is %+v", s.Figures)
	}
}

func TestALoopOfEmitToEnds(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 2)
	f.publish(1, 1, 1)
	f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
		r.EmitTo(topicName, r.Key(), r.Value())
		return count(ctx, r, s)
	})
	if dead := f.dead(); len(dead) != 1 || !strings.Contains(dead[0].Reason, "looks like a loop") || f.tallies(groupName)[key(0)].Count != 100 {
		t.Errorf("the dead letters are %+v after %+v, want one after 100 records", dead, f.tallies(groupName))
	}
}

// On a Cluster an outbox can go back while its destination does not.
func TestARewrittenOutboxIsReported(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	other := f.other(1)
	f.publish(1, 1, 1)
	f.drain(relay)
	restore := redistest.Snapshot(t, f.rdb, "*}:"+topicName+"[:/]*")
	f.publish(1, 2, 4)
	f.drain(relay)
	restore()
	f.publish(1, 5, 5)
	f.drain(relay, shard.WithLease(200*time.Millisecond))
	other.drain(count)
	if got := other.tallies(groupName)["to "+key(0)]; got != clean(5) || f.status().Lost == 0 || !f.logged("data was lost") {
		t.Errorf("the destination has %+v and the source %+v; want the new record, and the loss reported", got, f.status().Figures)
	}
}

// Behind a proxy that hides a Cluster, a mover that has moved nothing yet still takes that for one server.
func TestAnIdleMoverFindsThatItsDestinationHasGoneBack(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	other := f.other(1)
	f.publish(1, 1, 1)
	f.drain(relay)
	other.drain(count)
	restore := redistest.Snapshot(t, f.rdb, "*}:other*")
	f.start(relay)
	f.publish(1, 2, 4)
	f.await("all is moved", func(s admin.Status) bool { return s.Handled == 4 && s.Lag == 0 })
	restore()
	other.start(count)
	other.awaitHandled(4)
	other.wantClean(1, 4)
}

func TestDeletingAGroupTakesItsOutboxes(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 2)
	f.other(1)
	f.publish(4, 1, 1)
	member := f.start(relay)
	f.await("all is moved", func(s admin.Status) bool { return s.Handled == 4 && len(s.Outboxes) == 1 && s.Lag == 0 })
	f.must(f.admin().DeleteGroup(t.Context(), groupName))
	if err := member.wait(); err == nil || !strings.Contains(err.Error(), "deleted") {
		t.Errorf("the member ends with %v", err)
	}
	if left := f.rdb.Keys(t.Context(), "*/@*").Val(); len(left) > 0 {
		t.Errorf("these keys are left: %q", left)
	}
}

func TestCopyReadsPlainEntriesWithItsDecoder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.xadd("order", "7")
	byOrder := shard.WithDecoder(func(e shard.Entry) (string, []byte, error) {
		order, _ := e.Lookup("order")
		return order, nil, nil
	})
	to := shard.Stream{Topic: f.other(1).topic, Encode: func(r *shard.Record) []string { return []string{"of", r.Key()} }}
	f.must(shard.Copy(t.Context(), f.topic, groupName, to, byOrder, shard.Drain()))
	if got := f.rdb.XRange(t.Context(), otherTopic, "-", "+").Val(); len(got) != 1 || got[0].Values["of"] != "7" {
		t.Errorf("the stream has %v, want the entry of order 7", got)
	}
}
