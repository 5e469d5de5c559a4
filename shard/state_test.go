package shard_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestStateSurvivesEviction(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.publish(6000, 1, 3)
	f.drain(count, shard.WithCache(0), shard.WithConcurrency(4))
	f.wantClean(6000, 3)
}

func TestDeletedStateStartsAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(2, 1, 2)
	f.publish(1, 1, 1)
	f.drain(func(ctx context.Context, r *shard.Record, s *tally) error {
		if number(r) == 2 {
			r.DeleteState()
		}
		return count(ctx, r, s)
	})
	f.wantClean(1, 1)
}

func TestHandlerWithoutStateStoresNone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(3, 1, 1)
	f.must(shard.Consume(t.Context(), f.topic, groupName, func(context.Context, *shard.Record, *struct{}) error { return nil }, shard.Drain()))
	if keys := f.rdb.Keys(t.Context(), "*:state").Val(); len(keys) > 0 || f.status().Handled != 3 {
		t.Errorf("%d handled, and there are %q", f.status().Handled, keys)
	}
}

func TestRowsAreWrittenOneByOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.publish(2, 1, 1200)
	f.drain(func(_ context.Context, r *shard.Record, _ *tally) error {
		r.PutRow(fmt.Sprintf("%04d", number(r)), nil)
		r.PutRow("last", r.Value())
		r.DeleteRow(fmt.Sprintf("%04d", number(r)-1100))
		return nil
	})
	var rows []string
	f.must(shard.Rows(t.Context(), f.topic, groupName, key(1), "", "", func(name string, value []byte) error {
		rows = append(rows, name+"="+string(value))
		return nil
	}))
	if len(rows) != 1101 || rows[0] != "0101=" || rows[1100] != "last=1200" || !slices.IsSorted(rows) {
		t.Errorf("%d rows, from %s to %s", len(rows), rows[0], rows[len(rows)-1])
	}
}

func TestUndecodableStateHaltsOnlyItsShard(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.publish(1, 1, 1)
	f.drain(count)
	states := f.only("*:state")
	f.must(f.rdb.HSet(t.Context(), states, key(0), "not a state").Err())
	f.publish(20, 2, 2)

	m := f.start(count)
	s := f.await("one shard is halted and the other done", func(s admin.Status) bool {
		return s.Halted != "" && slices.ContainsFunc(s.Shards, func(s admin.Shard) bool { return s.Lag == 0 })
	})
	f.must(m.stop())
	if !strings.Contains(s.Halted, `state of key "key-0"`) || f.rdb.HGet(t.Context(), states, key(0)).Val() != "not a state" {
		t.Errorf("halted for %q", s.Halted)
	}
	if err := shard.Consume(t.Context(), f.topic, groupName, count, shard.Drain()); err == nil || !strings.Contains(err.Error(), "halted") {
		t.Errorf("draining gave %v", err)
	}
}

func TestCorruptFrameHaltsItsShardAfterWhatCameBefore(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(1, 1, 3)
	f.must(f.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: f.only("*:log:*"), ID: "1000-4", Values: []string{"h", "", "f", "\x02 and then\x00\x00\x00\x00\x00\x00\x00 nonsense"}}).Err())
	f.start(count)
	s := f.await("the shard is halted", func(s admin.Status) bool { return s.Halted != "" })
	f.wantClean(1, 3)
	if !strings.Contains(s.Halted, "entry 1000-4") || !strings.Contains(s.Halted, "checksum") {
		t.Errorf("halted for %q", s.Halted)
	}
}
