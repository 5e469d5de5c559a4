package shard_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

// leaveRedisGroup makes one that has read so many entries, and acknowledged all but some of them. It returns their IDs.
func (f *fixture) leaveRedisGroup(read int64, pending ...int) []string {
	f.must(f.rdb.XGroupCreate(f.Context(), topicName, groupName, "0").Err())
	ids := f.readAs(groupName, "their-pod", read)
	for i, id := range ids {
		if !slices.Contains(pending, i+1) {
			f.must(f.rdb.XAck(f.Context(), topicName, groupName, id).Err())
		}
	}
	return ids
}

func (f *fixture) addNumbers(from, to int) {
	for n := from; n <= to; n++ {
		f.xadd("key", "k", "value", strconv.Itoa(n))
	}
}

func TestAnOrderedGroupAdoptsARedisGroup(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 2)
	f.addNumbers(1, 8)
	ids := f.leaveRedisGroup(6, 1, 3, 5)
	f.must(f.rdb.XTrimMinID(t.Context(), topicName, ids[1]).Err())
	f.wantCause(shard.Consume(t.Context(), f.topic, groupName, tell), shard.ErrRedisGroup)
	f.wantRefusal(shard.Consume(t.Context(), f.topic, "mistyped", tell, shard.Adopt()), "no Redis group of this name")
	if groups, err := f.admin().Groups(t.Context()); len(groups) > 0 || err != nil {
		t.Errorf("the refusals left the groups %q, %v", groups, err)
	}

	f.must(shard.Consume(t.Context(), f.topic, groupName, tell, shard.Adopt(), shard.Drain()))
	f.wantStory("k", "3", "5", "7", "8")
	if !f.logged("data was lost") || f.status().Lost != 1 {
		t.Error("the log or the status does not tell of the first entry")
	}

	f.addNumbers(9, 9)
	member := f.inBackground(func(ctx context.Context) error { return shard.Consume(ctx, f.topic, groupName, tell, shard.Adopt()) })
	redistest.Eventually(t, "the log tells of the old consumer", func() bool {
		f.must(f.rdb.XReadGroup(t.Context(), &redis.XReadGroupArgs{Group: groupName, Consumer: "their-pod", Streams: []string{topicName, "0"}, Block: -1}).Err())
		return f.logged("entries are handled twice")
	})
	f.awaitHandled(5)
	f.must(member.stop())
	f.wantStory("k", "3", "5", "7", "8", "9")
}

func TestAdoptingCountsUnreadEntriesThatWereTrimmed(t *testing.T) {
	t.Parallel()
	for kept, lost := range map[int64]int64{2: 3, 5: 0, 6: 0} {
		f := realFixture(t, 2)
		f.addNumbers(1, 8)
		f.leaveRedisGroup(3)
		f.must(f.rdb.XGroupDelConsumer(t.Context(), topicName, groupName, "their-pod").Err())
		f.must(f.rdb.XTrimMaxLen(t.Context(), topicName, kept).Err())
		f.must(shard.Consume(t.Context(), f.topic, groupName, tell, shard.Adopt(), shard.Drain()))
		if s := f.status(); s.Lost != lost || s.Handled != 5-lost || f.logged("data was lost") != (lost > 0) {
			t.Errorf("with %d entries left, the status is %+v", kept, s.Figures)
		}
	}
}

func TestAdoptingRefusesWhatTheShardsNoLongerHave(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.addNumbers(1, 3)
	f.must(f.rdb.XGroupCreate(t.Context(), topicName, groupName, "0").Err())
	f.must(f.admin().Retain(t.Context(), control.Retention{Age: time.Millisecond, Bytes: 1 << 20}))
	redistest.Eventually(t, "the shard is trimmed", func() bool {
		f.must(shard.Consume(t.Context(), f.topic, "first", tell, shard.Drain()))
		return f.rdb.XLen(t.Context(), f.only("*:log:*")).Val() == 0
	})
	f.wantRefusal(shard.Consume(t.Context(), f.topic, groupName, tell, shard.Adopt(), shard.Drain()), "no longer retain")
}

func TestAGroupBeginsAtAnEntry(t *testing.T) {
	t.Parallel()
	for _, mode := range []shard.Option{shard.Options(), shard.Competing()} {
		f := realFixture(t, 1)
		f.addNumbers(1, 2)
		third, err := shard.ParseID(f.xadd("key", "k", "value", "3"))
		f.must(err)
		f.addNumbers(4, 4)
		f.wantRefusal(shard.Consume(t.Context(), f.topic, groupName, tell, mode, shard.FromEntry(shard.ID{Major: 1000 * third.Major})), "the stream ends at")
		f.must(shard.Consume(t.Context(), f.topic, groupName, tell, mode, shard.FromEntry(third), shard.Drain()))
		f.wantStory("k", "3", "4")
	}
}
