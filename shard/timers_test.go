package shard_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// A story lists what has happened to a key. A record "in 5ms" sets a timer, and "cancel" removes it.
type story []string

func tell(_ context.Context, r *shard.Record, s *story) error {
	event := string(r.Value())
	if name, fired := r.Timer(); fired {
		event = name + " fires"
		if time.Now().Before(r.Time()) {
			event += " early"
		}
	} else if text, ok := strings.CutPrefix(event, "in "); ok {
		d, _ := time.ParseDuration(text)
		r.SetTimer("alarm", r.Time().Add(d), nil)
	} else if event == "cancel" {
		r.CancelTimer("alarm")
	}
	*s = append(*s, event)
	return nil
}

func (f *fixture) wantStory(key string, events ...string) {
	f.Helper()
	got, _, err := shard.State[story](f.Context(), f.topic, groupName, key)
	f.must(err)
	if !slices.Equal(got, events) {
		f.Errorf("%s has had %q, want %q", key, got, events)
	}
}

func (f *fixture) drainStories() {
	f.Helper()
	f.must(shard.Consume(f.Context(), f.topic, groupName, tell, shard.Drain()))
}

// outlast returns once Redis's clock has moved on by more than d.
func (f *fixture) outlast(d time.Duration) {
	f.Helper()
	end := f.rdb.Time(f.Context()).Val().Add(d + time.Millisecond)
	redistest.Eventually(f, "the time has come", func() bool { return f.rdb.Time(f.Context()).Val().After(end) })
}

func TestABacklogMeetsItsTimersInTheOrderOfTime(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"frames", "entries"} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 2)
			send := func(key string, values ...string) {
				if form == "frames" {
					publish(t.Context(), f.topic, key, values...)
					return
				}
				_, err := f.rdb.TxPipelined(t.Context(), func(p redis.Pipeliner) error {
					for _, value := range values {
						p.XAdd(t.Context(), &redis.XAddArgs{Stream: topicName, Values: []string{"key", key, "value", value}})
					}
					return nil
				})
				f.must(err)
			}
			send("in time", "in 1s", "cancel")
			send("late", "in 1ms")
			send("quiet", "in 1ms")
			send("far", "in 1h")
			f.outlast(time.Second)
			send("late", "cancel")
			f.drainStories()
			f.wantStory("in time", "in 1s", "cancel")
			f.wantStory("late", "in 1ms", "alarm fires", "cancel")
			f.wantStory("quiet", "in 1ms", "alarm fires")
			f.wantStory("far", "in 1h")
			if s := f.status(); s.Timers != 1 || s.Overdue != 0 || s.Handled != 6 {
				t.Errorf("the status is %+v, want one timer, which is not due, and six records", s.Figures)
			}
		})
	}
}

func TestATimerWaitsForTheRouter(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.xadd("key", "order", "value", "cancel")
	publish(t.Context(), f.topic, "order", "in 1ms")
	// This decoder holds the entry back, so it reaches the shard after the frame.
	release := make(chan struct{})
	done := f.inBackground(func(ctx context.Context) error {
		return shard.Consume(ctx, f.topic, groupName, tell, shard.Drain(), shard.WithDecoder(func(shard.Entry) (string, []byte, error) {
			<-release
			return "order", []byte("cancel"), nil
		}))
	})
	f.await("the timer is overdue", func(s admin.Status) bool { return s.Timers == 1 && s.Overdue > 100*time.Millisecond })
	close(release)
	f.must(done.wait())
	f.wantStory("order", "in 1ms", "cancel")
}

func TestTimersFireOnEntriesWhoseIDsAreNoTimes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.must(f.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: topicName, ID: "7-0", Values: []string{"key", "a", "value", "in 1s"}}).Err())
	f.must(f.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: topicName, ID: "4000000000000-0", Values: []string{"key", "b", "value", "in 1s"}}).Err())
	f.must(f.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: topicName, ID: "4000000009000-0", Values: []string{"key", "b", "value", "next"}}).Err())
	f.drainStories()
	f.wantStory("a", "in 1s", "alarm fires")
	f.wantStory("b", "in 1s", "next")
}

func TestTimersOutliveTheirOwnerAndCrossAReshard(t *testing.T) {
	t.Parallel()
	const keys = 2500 // more than are woken at once
	f := realFixture(t, 1)
	pub := f.topic.NewPublisher()
	for k := range keys {
		f.must(pub.Enqueue(t.Context(), key(k), []byte("in 1500ms")))
	}
	f.must(pub.Close(t.Context()))
	f.drainStories()
	f.must(f.admin().Reshard(t.Context(), 2))
	f.drainStories()
	f.inBackground(func(ctx context.Context) error { return shard.Consume(ctx, f.topic, groupName, tell) })
	f.await("all timers have fired", func(s admin.Status) bool { return s.Timers == 0 && s.Lag == 0 })
	for k := range keys {
		f.wantStory(key(k), "in 1500ms", "alarm fires")
	}
}

func TestAFailingTimerIsHeldLikeARecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	publish(t.Context(), f.topic, "order", "in 1ms")
	f.outlast(time.Millisecond)
	publish(t.Context(), f.topic, "order", "in 0s")
	f.must(shard.Consume(t.Context(), f.topic, groupName, func(ctx context.Context, r *shard.Record, s *story) error {
		if _, fired := r.Timer(); fired {
			return errors.New("not now")
		}
		return tell(ctx, r, s)
	}, shard.Drain(), shard.WithAttempts(1)))
	if dead := f.dead(); len(dead) != 1 || dead[0].ID.Major != 0 || !dead[0].Held {
		t.Errorf("the dead letters are %+v, want the timer", dead)
	}
	f.inBackground(func(ctx context.Context) error { return shard.Consume(ctx, f.topic, groupName, tell) })
	f.await("all is done", func(s admin.Status) bool { return s.Lag == 0 && s.Timers == 0 })
	f.wantStory("order", "in 1ms", "alarm fires", "in 0s", "alarm fires")
}

func TestDrainEndsThoughTimersGoOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.publish(3, 1, 1)
	f.drain(func(_ context.Context, r *shard.Record, _ *tally) error {
		r.SetTimer("again", r.Time().Add(100*time.Millisecond), nil)
		return nil
	})
	if s := f.status(); s.Timers != 3 {
		t.Errorf("%d timers wait, want 3", s.Timers)
	}
}

func TestBadTimersFailTheCall(t *testing.T) {
	t.Parallel()
	soon := time.Now().Add(time.Hour)
	for reason, misuse := range map[string]func(*shard.Record){
		"the timer's name has 0 bytes":   func(r *shard.Record) { r.SetTimer("", soon, nil) },
		"the timer's name has 257 bytes": func(r *shard.Record) { r.CancelTimer(strings.Repeat("n", 257)) },
		"the limit is 1048576":           func(r *shard.Record) { r.SetTimer("big", soon, make([]byte, 1<<20)) },
		"in the year 1;":                 func(r *shard.Record) { r.SetTimer("zero", time.Time{}, nil) },
		"a key can have 1000 timers": func(r *shard.Record) {
			for i := range 1001 {
				r.SetTimer(fmt.Sprint(i), soon, nil)
			}
		},
	} {
		f := newFixture(t, 1)
		f.publish(1, 1, 1)
		f.drain(func(_ context.Context, r *shard.Record, _ *tally) error { misuse(r); return nil }, shard.WithAttempts(1))
		if dead := f.dead(); len(dead) != 1 || !strings.Contains(dead[0].Reason, reason) || f.status().Timers != 0 {
			t.Errorf("the dead letters are %+v, want one that says %q, and no timer", dead, reason)
		}
	}
}

func TestACompetingGroupRefusesTimers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.xadd("key", "order", "value", "in 1h")
	err := shard.Consume(t.Context(), f.topic, groupName, tell, shard.Competing(), shard.Drain())
	if s := f.status(); err == nil || !strings.Contains(err.Error(), "cannot have timers") || s.Lag != 1 {
		t.Errorf("got %v with a lag of %d, want a refusal that loses nothing", err, s.Lag)
	}
}

func TestTimersKeepTheirTurnInABacklogThatFillsTheBudget(t *testing.T) {
	f := realFixture(t, 1)
	const keys = 300
	for _, value := range []string{"in 1ms", "cancel"} {
		for k := range keys {
			publish(t.Context(), f.topic, key(k), value)
		}
		f.outlast(2 * time.Millisecond)
	}
	f.xadd("key", "other", "value", "routed after all the frames")
	f.must(shard.Consume(t.Context(), f.topic, groupName, tell, shard.Drain(), shard.WithParkedBudget(4096)))
	for k := range keys {
		f.wantStory(key(k), "in 1ms", "alarm fires", "cancel")
	}
}

// withLateRouter drains with a router that moves nothing until so many records are parked.
func withLateRouter[S any](f *fixture, handler shard.Handler[S], parked int64, opts ...shard.Option) {
	f.Helper()
	release := make(chan struct{})
	opts = append(opts, shard.WithDecoder(func(e shard.Entry) (string, []byte, error) {
		<-release
		key, _ := e.Lookup("key")
		value, _ := e.Lookup("value")
		return key, []byte(value), nil
	}))
	done := f.inBackground(func(ctx context.Context) error {
		return shard.Consume(ctx, f.topic, groupName, handler, append(opts, shard.Drain())...)
	})
	defer func() {
		close(release)
		f.must(done.wait())
	}()
	f.await("the shard has read on", func(s admin.Status) bool { return s.Parked >= parked })
}

func TestATimerPassesNoEntryWhenTheBudgetIsFull(t *testing.T) {
	t.Parallel()
	const later = 3000 // with some 24 MB
	f := realFixture(t, 1)
	publish(t.Context(), f.topic, "order", "in 300ms")
	f.xadd("key", "order", "value", "cancel")
	f.outlast(300 * time.Millisecond)
	publish(t.Context(), f.topic, "order", slices.Repeat([]string{strings.Repeat("x", 8000)}, later)...)
	withLateRouter(f, func(ctx context.Context, r *shard.Record, s *story) error {
		if len(r.Value()) > 100 {
			return nil
		}
		return tell(ctx, r, s)
	}, later)
	f.wantStory("order", "in 300ms", "cancel")
	if s := f.status(); s.Handled != later+2 || s.Lag != 0 {
		t.Errorf("the status is %+v", s.Figures)
	}
}
