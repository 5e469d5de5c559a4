package shard_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

type batch = []shard.KeyBatch[tally]

func countAll(ctx context.Context, b batch) error {
	for _, k := range b {
		for _, r := range k.Records {
			k.Fail(count(ctx, r, k.State))
		}
	}
	return nil
}

// inBothModes gives a test a topic with 20 records for each of 10 keys, and a way to drain it.
func inBothModes(t *testing.T, test func(f *fixture, drain func(shard.BatchHandler[tally], ...shard.Option) error)) {
	for name, mode := range map[string][]shard.Option{"ordered": nil, "competing": {shard.Competing(), shard.ClaimAfter(100 * time.Millisecond)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := realFixture(t, 1)
			f.publish(10, 1, 20, shard.AsEntries(nil))
			test(f, func(handler shard.BatchHandler[tally], opts ...shard.Option) error {
				opts = append(append(opts, mode...), shard.Drain(), shard.WithBackoff(time.Millisecond, 10*time.Millisecond))
				return shard.ConsumeBatches(t.Context(), f.topic, groupName, handler, opts...)
			})
		})
	}
}

func TestABatchHasEachKeyOnceAndKeepsToItsSize(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(f *fixture, drain func(shard.BatchHandler[tally], ...shard.Option) error) {
		var largest int
		f.must(drain(func(ctx context.Context, b batch) error {
			size, keys := 0, map[string]bool{}
			for _, k := range b {
				size, keys[k.Key] = size+len(k.Records), true
			}
			largest = max(largest, size)
			if len(keys) != len(b) {
				f.Error("a key has two parts")
			}
			return countAll(ctx, b)
		}, shard.WithBatch(15, time.Millisecond)))
		f.wantClean(10, 20)
		if largest != 15 {
			f.Errorf("the largest batch had %d records, want 15", largest)
		}
	})
}

func TestAnOutageMakesNoDeadLetters(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(f *fixture, drain func(shard.BatchHandler[tally], ...shard.Option) error) {
		var calls atomic.Int64
		f.must(drain(func(ctx context.Context, b batch) error {
			err := countAll(ctx, b)
			if calls.Add(1) > 20 {
				return err
			}
			return errors.New("the database is away")
		}, shard.WithAttempts(2), shard.SkipDead()))
		f.wantClean(10, 20)
		if len(f.dead()) > 0 || !f.logged("has to wait") {
			f.Errorf("the dead letters are %+v, want none, and a warning", f.dead())
		}
	})
}

func TestOnlyTheBadRecordOfABatchIsBlamed(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(shard.KeyBatch[tally]) error{
		"key":           func(k shard.KeyBatch[tally]) error { k.Fail(errors.New("bad")); return nil },
		"key, for good": func(k shard.KeyBatch[tally]) error { k.Fail(shard.Permanent(errors.New("bad"))); return nil },
		"all, for good": func(shard.KeyBatch[tally]) error { return shard.Permanent(errors.New("bad")) },
		"panic":         func(shard.KeyBatch[tally]) error { panic("bad") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inBothModes(t, func(f *fixture, drain func(shard.BatchHandler[tally], ...shard.Option) error) {
				f.must(drain(func(ctx context.Context, b batch) (err error) {
					for _, k := range b {
						for _, r := range k.Records {
							if k.Key == key(7) && number(r) == 13 {
								err = fail(k)
							}
						}
					}
					return errors.Join(countAll(ctx, b), err)
				}, shard.SkipDead(), shard.WithAttempts(2)))
				for k, got := range f.tallies(groupName) {
					if want := clean(20).Sum; k == key(7) && got.Sum != want-13 || k != key(7) && got != clean(20) {
						f.Errorf("%s has %+v", k, got)
					}
				}
				if dead := f.dead(); len(dead) != 1 || dead[0].Key != key(7) || !strings.Contains(dead[0].Reason, "bad") {
					f.Errorf("the dead letters are %+v, want only the bad record", dead)
				}
			})
		})
	}
}

func TestStatusNamesWhyBatchesFail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.publish(2, 1, 2)
	var away atomic.Bool
	away.Store(true)
	f.inBackground(func(ctx context.Context) error {
		return shard.ConsumeBatches(ctx, f.topic, groupName, func(ctx context.Context, b batch) error {
			if away.Load() {
				return shard.RetryAfter(errors.New("the database is away"), 5*time.Millisecond)
			}
			return countAll(ctx, b)
		}, shard.WithBackoff(time.Hour, time.Hour))
	})
	f.await("the cause is named", func(s admin.Status) bool { return strings.Contains(s.Waiting, "the database is away") })
	away.Store(false)
	f.await("all is well", func(s admin.Status) bool { return s.Waiting == "" && s.Handled == 4 })
	f.wantClean(2, 2)
}

func TestRecordsAfterADeletionInOneBatchStartAnew(t *testing.T) {
	f := realFixture(t, 1)
	publish(t.Context(), f.topic, "k", "a", "close", "b")
	publish(t.Context(), f.topic, "gone", "a", "close", "close", "nothing")
	f.must(shard.ConsumeBatches(t.Context(), f.topic, groupName, func(_ context.Context, batch []shard.KeyBatch[story]) error {
		for _, k := range batch {
			for _, r := range k.Records {
				if value := string(r.Value()); value == "close" {
					r.DeleteState()
				} else if value != "nothing" {
					*k.State = append(*k.State, value)
				}
			}
		}
		return nil
	}, shard.Drain()))
	f.wantStory("k", "b")
	f.must(shard.States(t.Context(), f.topic, groupName, func(key string, s *story) error {
		if key != "k" {
			t.Errorf("%s has the state %q", key, *s)
		}
		return nil
	}))
}

func TestACompetingMemberThatLeavesInAnOutageMakesNoDeadLetters(t *testing.T) {
	f := realFixture(t, 1)
	f.xadd("key", "k", "value", "1")
	for range 4 {
		called := make(chan struct{}, 1)
		m := f.inBackground(func(ctx context.Context) error {
			return shard.ConsumeBatches(ctx, f.topic, groupName, func(context.Context, []shard.KeyBatch[story]) error {
				select {
				case called <- struct{}{}:
				default:
				}
				return errors.New("the database is away")
			}, shard.Competing(), shard.WithAttempts(2), shard.WithGrace(100*time.Millisecond))
		})
		select {
		case <-called:
		case <-time.After(20 * time.Second):
			t.Fatalf("the handler is not called, and the dead letters are %v", f.dead())
		}
		f.must(m.stop())
	}
}
