package shard_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

const sourceKeys = 10

// A tape is a source in which each of sourceKeys keys has the numbers 1 to rounds.
type tape struct {
	name   string
	rounds int
	// garbled is the round, if any, that has other values.
	garbled int
}

func (tp tape) enqueue(ctx context.Context, pub *shard.Publisher, from, to int) error {
	for n := from; n <= to; n++ {
		for k := range sourceKeys {
			value := strconv.Itoa(n)
			if n == tp.garbled {
				value = "garbled"
			}
			if err := pub.Enqueue(ctx, key(k), []byte(value)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fixture) play(tp tape, form ...shard.PublisherOption) (shard.Counts, error) {
	pub := f.topic.NewPublisher(append(form, shard.FromSource(tp.name))...)
	_ = tp.enqueue(f.Context(), pub, 1, tp.rounds) // Close reports
	err := pub.Close(f.Context())
	return pub.Counts(), err
}

func (f *fixture) wantPlayed(tp tape, want shard.Counts, form ...shard.PublisherOption) {
	f.Helper()
	if got, err := f.play(tp, form...); err != nil || got != want {
		f.Fatalf("%+v gave %+v and %v, want %+v", tp, got, err, want)
	}
}

func TestSourcePublishesOnlyWhatIsMissing(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		f := newFixture(t, 4)
		f.wantPlayed(tape{name: "a.csv", rounds: 20}, shard.Counts{Stored: 200}, form...)
		f.wantPlayed(tape{name: "a.csv", rounds: 20}, shard.Counts{Skipped: 200}, form...)
		f.wantPlayed(tape{name: "a.csv", rounds: 30}, shard.Counts{Skipped: 200, Stored: 100}, form...)
		f.drain(count)
		f.wantClean(sourceKeys, 30)

		f.wantPlayed(tape{name: "other/a.csv", rounds: 1}, shard.Counts{Stored: 10}, form...)
		f.must(f.topic.ForgetSource(t.Context(), "a.csv"))
		f.wantPlayed(tape{name: "a.csv", rounds: 2, garbled: 1}, shard.Counts{Stored: 20}, form...)
		f.wantPlayed(tape{name: "other/a.csv", rounds: 1}, shard.Counts{Skipped: 10}, form...)
		if s := f.status(); s.Lag != 30 {
			t.Errorf("the lag is %d, want 30", s.Lag)
		}
	})
}

func TestChangedSourcePublishesNothing(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		f := newFixture(t, 4)
		f.wantPlayed(tape{name: "a.csv", rounds: 20}, shard.Counts{Stored: 200}, form...)
		for _, tp := range []tape{{"a.csv", 30, 1}, {"a.csv", 30, 20}, {"a.csv", 19, 0}, {"a.csv", 0, 0}} {
			_, err := f.play(tp, form...)
			f.wantCause(err, shard.ErrSourceChanged)
		}

		var otherForm []shard.PublisherOption
		if form == nil {
			otherForm = append(otherForm, shard.AsEntries(nil))
		}
		_, err := f.play(tape{name: "a.csv", rounds: 30}, otherForm...)
		f.wantCause(err, shard.ErrSourceChanged)
		f.drain(count)
		f.wantClean(sourceKeys, 20)
	})
}

func TestInterruptedSourceResumesEachSlotAtItsOwnMark(t *testing.T) {
	t.Parallel()
	f := slottedFixture(t, 2)
	tp := tape{name: "a.csv", rounds: 30}
	f.drain(count)
	pub := f.topic.NewPublisher(shard.FromSource(tp.name))
	f.must(tp.enqueue(t.Context(), pub, 1, 5))
	f.must(pub.Flush(t.Context()))

	// The first shard refuses, the second goes on, and then the publisher ends.
	f.jam(0)
	f.must(tp.enqueue(t.Context(), pub, 6, 20))
	first := f.status().Shards[0].Lag
	f.await("the second shard has its part", func(s admin.Status) bool { return s.Shards[1].Lag == 4*(50-first) })
	redistest.Eventually(t, "the first shard has refused", func() bool { return f.logged("has to wait") })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	f.wantCause(pub.Close(ended), context.Canceled)
	stored := f.status().Lag

	// What differs before the furthest mark is not sent to the shard that is behind.
	f.unjam(0)
	_, err := f.play(tape{tp.name, 30, 19})
	f.wantCause(err, shard.ErrSourceChanged)

	pub = f.topic.NewPublisher(shard.FromSource(tp.name))
	f.must(tp.enqueue(t.Context(), pub, 1, 10))
	f.wantCause(pub.Flush(t.Context()), shard.ErrSourceChanged)
	f.must(tp.enqueue(t.Context(), pub, 11, 30))
	f.must(pub.Close(t.Context()))
	if got := pub.Counts(); got != (shard.Counts{Skipped: stored, Stored: 300 - stored}) {
		t.Errorf("the counts are %+v, with %d stored before", got, stored)
	}
	f.drain(count)
	f.wantClean(sourceKeys, 30)
}

// jam makes one of two slots refuse frames while it has unread ones, and unjam ends that.
func (f *fixture) jam(slot int)   { f.limitSlot(slot, 1, 1<<30) } // a share that small of the reserve jams a mover too
func (f *fixture) unjam(slot int) { f.limitSlot(slot, 1<<30, 2) }

func (f *fixture) limitSlot(slot, bytes, slots int) {
	f.Helper()
	f.must(f.rdb.HSet(f.Context(), f.only(inSlot(slot, 2)+topicName+":head"), "keep", bytes, "slots", slots).Err())
}

func TestTwoPublishersOfOneSourceStoreItOnce(t *testing.T) {
	bothForms(t, func(t *testing.T, form ...shard.PublisherOption) {
		f := newFixture(t, 4)
		tp := tape{name: "a.csv", rounds: 100}

		slow := f.topic.NewPublisher(append(form, shard.FromSource(tp.name))...)
		f.must(tp.enqueue(t.Context(), slow, 1, 1))
		f.must(slow.Flush(t.Context()))
		f.wantPlayed(tape{name: tp.name, rounds: 5}, shard.Counts{Skipped: 10, Stored: 40}, form...)
		_ = tp.enqueue(t.Context(), slow, 2, 2) // Close reports
		f.wantRefusal(slow.Close(t.Context()), "another process is publishing the same source")

		// In a race any of them may fail, and a later one finishes.
		var racers sync.WaitGroup
		for range 3 {
			racers.Go(func() { _, _ = f.play(tp, form...) })
		}
		racers.Wait()
		_, err := f.play(tp, form...)
		f.must(err)
		f.drain(count)
		f.wantClean(sourceKeys, 100)
	})
}
