package shard_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestADrainEndsBesideALiveFeed(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		const stored = 20
		f := newFixture(t, 2)
		f.addEntries(2, 1, stored/2)
		// Each record is answered with another, so that some always wait.
		f.drain(func(_ context.Context, r *shard.Record, s *tally) error {
			f.xadd("key", r.Key(), "value", "0")
			s.Sum += number(r)
			return nil
		}, mode)
		for key, got := range f.tallies(groupName) {
			if want := clean(stored / 2).Sum; got.Sum != want {
				t.Errorf("%s has the sum %d, want %d", key, got.Sum, want)
			}
		}
	})
}

func fail(context.Context, *shard.Record, *tally) error { return errors.New("downstream is away") }

func TestADrainTriesWhatAnotherMemberHolds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	f.publish(8, 1, 3)
	var healed atomic.Bool
	handler := func(ctx context.Context, r *shard.Record, s *tally) error {
		if !healed.Load() {
			return fail(ctx, r, s)
		}
		return count(ctx, r, s)
	}
	patient := []shard.Option{shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour)}
	f.start(handler, patient...)
	f.await("every key is held", func(s admin.Status) bool { return s.Held == 8 })
	healed.Store(true)
	f.drain(handler, patient...)
	f.wantClean(8, 3)
}

func TestADrainEndsWhenHeldRecordsFillTheBudget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(1, 1, 100)
	f.drain(fail, shard.WithAttempts(1), shard.WithParkedBudget(1000))
	if s := f.status(); s.Held != 1 || s.Lag != 100 || s.Parked == 100 {
		t.Errorf("the status is %+v", s.Figures)
	}
}
