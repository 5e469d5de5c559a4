package shard_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

const plenty = 1 << 30

func (f *fixture) retain(age time.Duration, bytes int64) {
	f.Helper()
	f.must(f.admin().Retain(f.Context(), control.Retention{Age: age, Bytes: bytes}))
}

// publishSingly gives key-0 the numbers from..to, each in a frame of about 1 KB.
func (f *fixture) publishSingly(from, to int) {
	f.Helper()
	pub := f.topic.NewPublisher()
	for n := from; n <= to; n++ {
		f.must(pub.Publish(f.Context(), key(0), []byte(strconv.Itoa(n)), shard.WithHeader("padding", strings.Repeat(".", 1000))))
	}
	f.must(pub.Close(f.Context()))
}

// frames returns the length of the one shard of the fixture's topic.
func (f *fixture) frames() int64 {
	f.Helper()
	var n int64
	for _, log := range f.keys("*}:" + f.topic.Name() + ":log:*") {
		n += f.rdb.XLen(f.Context(), log).Val()
	}
	return n
}

func (f *fixture) wantFrames(want int64, when string) {
	f.Helper()
	if got := f.frames(); got != want {
		f.Fatalf("%d frames are kept %s, want %d", got, when, want)
	}
}

func TestOnlyWhatEveryGroupHasHandledAgesOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	drainAudit := func() { f.must(shard.Consume(t.Context(), f.topic, "audit", count, shard.Drain())) }
	f.publishSingly(1, 4)
	f.retain(0, 1)
	f.wantFrames(4, "without a group")

	f.retain(time.Hour, plenty)
	drainAudit()
	f.publishSingly(5, 10)
	f.drain(count)
	f.retain(time.Hour, plenty)
	f.wantFrames(10, "within their age")
	f.retain(0, plenty)
	f.wantFrames(6, "for the slower group")

	drainAudit()
	if got := f.tallies("audit")[key(0)]; got != clean(10) {
		t.Errorf("the slower group has %+v", got)
	}
	f.retain(0, plenty)
	f.wantFrames(0, "once both have handled them")
}

func TestHandledRecordsAreKeptUpToTheSize(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publishSingly(1, 20)
	f.drain(count)
	f.retain(time.Hour, 4500)
	f.wantFrames(3, "in 4,500 bytes")

	f.must(shard.Consume(t.Context(), f.topic, "late", count, shard.Drain()))
	s, err := f.admin().Status(t.Context(), "late")
	if got := f.tallies("late")[key(0)]; got.Count != 3 || got.Last != 20 || s.Lost != 0 || err != nil {
		t.Errorf("a later group has %+v, and %d lost: %v", got, s.Lost, err)
	}
}

func TestPublishersTrimAtTheSize(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.retain(time.Hour, 4500)
	f.start(count)
	f.publishSingly(1, 30)
	f.awaitHandled(30)
	f.wantClean(1, 30)
	if n := f.frames(); n > 6 {
		t.Errorf("%d frames of 1 KB are kept in 4,500 bytes", n)
	}
}

func TestRunningMemberAgesOutRecordsAndUnconsumedOutputs(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 1)
		f.retain(time.Millisecond, plenty) // after the topic was opened, and before its output is
		f.addEntries(2, 1, 5)
		f.start(countAndRecord, mode)
		f.awaitHandled(10)
		counts := f.output("counts")
		f.only("*counts:log:*")
		redistest.Eventually(t, "all has aged out", func() bool { return f.frames()+counts.frames() == 0 && f.rdb.XLen(t.Context(), topicName).Val() == 0 })

		rows := 0
		f.must(shard.Rows(t.Context(), f.topic, groupName, key(0), "", "", func(string, []byte) error { rows++; return nil }))
		if rows != 5 {
			t.Errorf("%d rows are left, want all 5", rows)
		}
	})
}

func emitPadded(_ context.Context, r *shard.Record, _ *tally) error {
	r.Emit("copies", r.Value(), shard.WithHeader("padding", strings.Repeat(".", 1000)))
	return nil
}

func TestFullOutputWaitsForItsGroupAndEvictsNothing(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 1)
		f.drain(emitPadded, mode)
		copies := f.output("copies")
		copies.drain(count)
		f.retain(0, 2000)
		f.start(emitPadded, mode)
		f.addEntries(1, 1, 5)
		f.awaitHandled(2)
		f.addEntries(1, 6, 10)

		s := f.await("the group waits", func(s admin.Status) bool { return s.Waiting != "" })
		if !strings.Contains(s.Waiting, strconv.Quote(groupName)) || s.Lag == 0 {
			t.Errorf("it waits because %q, with a lag of %d", s.Waiting, s.Lag)
		}
		reader := copies.start(count)
		f.await("the group goes on", func(s admin.Status) bool { return s.Handled == 10 && s.Waiting == "" })
		f.must(reader.stop())
		copies.drain(count)
		copies.wantClean(1, 10)
	})
}

func TestOutputWithoutAGroupHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	copies := f.output("copies")
	f.retain(time.Hour, 2500)
	f.start(emitPadded)
	for n := 1; n <= 10; n++ {
		f.publish(1, n, n)
		f.awaitHandled(n)
	}
	if n := copies.frames(); n == 0 || n > 4 {
		t.Errorf("%d frames of 1 KB are kept in 2,500 bytes", n)
	}
}

func (f *fixture) wantTrimmed(want int64, when string) {
	f.Helper()
	if got, err := f.admin().TrimPlain(f.Context()); got != want || err != nil {
		f.Fatalf("%d entries were trimmed %s, want %d: %v", got, when, want, err)
	}
}

func TestPlainStreamIsTrimmedBehindEveryReader(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := realFixture(t, 1)
		f.wantTrimmed(0, "from no stream")
		f.addEntries(1, 1, 10)
		f.wantTrimmed(0, "without a reader")
		f.must(f.rdb.XGroupCreate(t.Context(), topicName, "theirs", "0").Err())
		f.drain(count, mode)
		f.wantTrimmed(0, "that a foreign group has not read")

		ids := f.readAs("theirs", "their-pod", 6)
		f.must(f.rdb.XAck(t.Context(), topicName, "theirs", ids[0], ids[1], ids[3], ids[4], ids[5]).Err())
		f.wantTrimmed(2, "before its pending entry")
		f.must(f.rdb.XAck(t.Context(), topicName, "theirs", ids[2]).Err())
		f.wantTrimmed(4, "before its unread ones")

		f.addEntries(1, 11, 15)
		f.must(f.rdb.XAck(t.Context(), topicName, "theirs", f.readAs("theirs", "their-pod", 100)...).Err())
		f.wantTrimmed(4, "before our own unread ones")
		f.drain(count, mode)
		f.wantTrimmed(5, "in the end")
		f.drain(count, mode)
		f.wantClean(1, 15)
		if s := f.status(); s.Lost != 0 || s.Lag != 0 {
			t.Errorf("%d are lost and %d unread", s.Lost, s.Lag)
		}
	})
}

func TestPlainStreamIsKeptForAHalfCreatedGroup(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.drain(count, shard.Competing())
	f.must(f.rdb.XGroupDestroy(t.Context(), topicName, groupName).Err())
	f.addEntries(1, 1, 3)
	f.must(f.rdb.XGroupCreate(t.Context(), topicName, "theirs", "$").Err())
	f.wantTrimmed(0, "that the group has yet to read")
}

func TestRetentionIsCheckedAndStored(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	for _, bad := range []control.Retention{{Age: -1, Bytes: 1}, {}, {Bytes: 1 << 51}} {
		f.wantRefusal(f.admin().Retain(t.Context(), bad), "from 1 byte to 1 PiB")
	}
	f.retain(time.Minute, 1234)
	if got := f.admin().Retention(); got != (control.Retention{Age: time.Minute, Bytes: 1234}) {
		t.Errorf("the retention is %+v", got)
	}
}

func TestRetentionFreesAFullServer(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.publishSingly(1, 3)
	f.drain(count)
	f.must(f.rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	f.retain(0, plenty)
	f.wantFrames(0, "on a full server")
}

func TestDeadLettersWaitRatherThanGo(t *testing.T) {
	t.Parallel()
	const entries = 70 // of a MiB each, which is more than their limit
	f := realFixture(t, 1)
	f.retain(time.Hour, 1<<20)
	for range entries {
		f.xadd("no key", strings.Repeat("x", 1<<20))
	}
	f.start(count)
	s := f.await("the router waits", func(s admin.Status) bool { return strings.Contains(s.Waiting, "dead letters fill") })
	dropped, err := f.admin().DropDead(t.Context(), groupName)
	f.must(err)
	f.await("the others follow", func(s admin.Status) bool { return s.Lag == 0 && s.Dead+int64(dropped) == entries })
	if s.Evicted > 0 || s.Dead == entries {
		t.Errorf("the status was %+v", s.Figures)
	}
}
