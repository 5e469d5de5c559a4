package shard_test

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/ticklane/ticklane/shard"
)

func TestAddressedRecordsReachOnlyTheirGroup(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 4)
		addressed := func(ctx context.Context, r *shard.Record, s *tally) error {
			if _, wasEntry := r.Entry(); !r.Addressed() || wasEntry {
				t.Errorf("record %v does not look addressed", r.ID())
			}
			return count(ctx, r, s)
		}
		f.publish(5, 1, 3, shard.ToGroup(groupName)) // which does not exist yet
		f.drain(addressed, mode, decodeBy("symbol"))
		f.publish(5, 4, 6, shard.ToGroup(groupName))
		f.drain(addressed, mode, decodeBy("symbol"))
		f.wantClean(5, 6)

		f.must(shard.Consume(t.Context(), f.topic, "other", count, shard.Drain()))
		if other, plain := f.tallies("other"), f.rdb.XLen(t.Context(), topicName).Val(); len(other) > 0 || plain > 0 {
			t.Errorf("another group has %v, and the plain stream %d entries", other, plain)
		}

		// A dead one is still addressed when it is retried.
		f.publish(5, 7, 7, shard.ToGroup(groupName))
		f.drain(func(context.Context, *shard.Record, *tally) error { return shard.Permanent(errors.New("no")) }, mode)
		_, err := f.admin().RetryDead(t.Context(), groupName)
		f.must(err)
		f.drain(addressed, mode, decodeBy("symbol"))
		f.wantClean(5, 7)
	})
}

func TestAddressedRecordComesBeforeLaterEntries(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.publish(1, 1, 250, shard.ToGroup(groupName))
		f.addEntries(1, 251, 300)
		f.drain(count, mode)
		f.wantClean(1, 300)
	})
}

func TestEntryTellsWhatWasWaitingAtLastEntry(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 2)
		f.addEntries(1, 1, 3)
		last, err := f.topic.LastEntry(t.Context())
		f.must(err)
		f.addEntries(1, 4, 5)
		f.drain(func(_ context.Context, r *shard.Record, _ *tally) error {
			if id, ok := r.Entry(); !ok || r.Addressed() || (id.Compare(last) <= 0) != (number(r) <= 3) {
				t.Errorf("record %d was entry %v, and the third %v", number(r), id, last)
			}
			return nil
		}, mode)
		f.awaitHandled(5)
	})
}

func TestAnAddressedRecordPassesNoEntryWhenTheBudgetIsFull(t *testing.T) {
	t.Parallel()
	const keys, entries, addressed = 3, 5, 200
	f := newFixture(t, 1)
	f.drain(count)
	f.addEntries(keys, 1, entries)
	last, err := f.topic.LastEntry(t.Context())
	f.must(err)
	pub := f.topic.NewPublisher(shard.ToGroup(groupName))
	for i := range keys * addressed {
		f.must(pub.Enqueue(t.Context(), key(i%keys), []byte(strconv.Itoa(entries+1+i/keys)), shard.After(last)))
	}
	f.must(pub.Close(t.Context()))
	withLateRouter(f, count, keys*addressed, shard.WithParkedBudget(4096))
	f.wantClean(keys, entries+addressed)
}
