package shardtest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/shardtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func drive[S any](t *testing.T, handler shard.Handler[S], opts ...shard.Option) *shardtest.Driver[S] {
	d, err := shardtest.New(t.Context(), handler, opts...)
	must(t, err)
	t.Cleanup(d.Close)
	return d
}

func wantStates[S any](t *testing.T, d *shardtest.Driver[S], want map[string]S) {
	t.Helper()
	if got, err := d.States(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the states are %+v, %v; want %+v", got, err, want)
	}
}

func TestRetriesFollowTheOptionsAndTheClock(t *testing.T) {
	var dead []shard.DeadLetter
	var d *shardtest.Driver[[]time.Duration]
	var start time.Time
	d = drive(t, func(_ context.Context, r *shard.Record, handled *[]time.Duration) error {
		switch {
		case string(r.Value()) == "busy" && r.Attempt() == 1:
			return shard.RetryAfter(errors.New("busy"), time.Hour)
		case string(r.Value()) == "flaky" && r.Attempt() < 4:
			return errors.New("flaky")
		}
		*handled = append(*handled, d.Now().Sub(start))
		return nil
	}, shard.WithBackoff(time.Second, time.Minute), shard.WithAttempts(3), shard.OnDead(func(l shard.DeadLetter) { dead = append(dead, l) }))
	start = d.Now()
	must(t, d.Send(shardtest.Record{Key: "a", Value: []byte("flaky")}, shardtest.Record{Key: "a"}, shardtest.Record{Key: "b", Value: []byte("busy")}, shardtest.Record{Key: "c"}))
	must(t, d.Advance(2*time.Hour))
	wantStates(t, d, map[string][]time.Duration{"a": {7 * time.Second, 7 * time.Second}, "b": {time.Hour}, "c": {0}})
	if len(dead) != 1 || !dead[0].Held {
		t.Errorf("the dead letters are %+v, want one that was held", dead)
	}
}

func TestAHangingCallTimesOut(t *testing.T) {
	var dead error
	d := drive(t, func(ctx context.Context, _ *shard.Record, _ *int) error { <-ctx.Done(); return nil },
		shard.WithTimeout(time.Millisecond), shard.WithAttempts(1), shard.OnDead(func(l shard.DeadLetter) { dead = l.Err }))
	must(t, d.Send(shardtest.Record{}))
	if !errors.Is(dead, context.DeadlineExceeded) {
		t.Errorf("the record has failed with %v", dead)
	}
}

func TestABatchLingers(t *testing.T) {
	var sizes []int
	d, err := shardtest.NewBatches(t.Context(), func(_ context.Context, batch []shard.KeyBatch[int]) error {
		sizes = append(sizes, len(batch[0].Records))
		return nil
	}, shard.WithBatch(3, time.Second))
	must(t, err)
	defer d.Close()
	for range 5 {
		must(t, errors.Join(d.Send(shardtest.Record{}), d.Advance(100*time.Millisecond)))
	}
	must(t, d.Advance(799*time.Millisecond))
	if fmt.Sprint(sizes) != "[3]" {
		t.Errorf("before the linger has passed, the batches are %v", sizes)
	}
	must(t, d.Advance(time.Millisecond))
	if fmt.Sprint(sizes) != "[3 2]" {
		t.Errorf("the batches are %v", sizes)
	}
}

func TestTimersOutliveARestartAndAChainMovesOn(t *testing.T) {
	d := drive(t, func(_ context.Context, r *shard.Record, fired *int) error {
		if _, ok := r.Timer(); !ok {
			r.SetTimer("first", r.Time().Add(time.Minute), r.Value())
			return nil
		}
		*fired++
		r.EmitTo("log", "all", r.Value())
		r.SetTimer("again", r.Time(), nil)
		return nil
	})
	must(t, errors.Join(d.Send(shardtest.Record{Key: "a", Value: []byte("v")}), d.Restart()))
	if got := d.Timers("a"); len(got) != 1 || got[0].Name != "first" || !got[0].At.Equal(d.Now().Add(time.Minute)) {
		t.Errorf("the timers are %+v", got)
	}
	must(t, d.Advance(time.Minute+10*time.Millisecond))
	wantStates(t, d, map[string]int{"a": 11})
	if got := d.EmittedTo("log"); len(got) != 11 || string(got[0].Value) != "v" || got[0].Emitter.Key != "a" || got[0].Emitter.ID == got[1].Emitter.ID {
		t.Errorf("it has emitted %+v", got)
	}
}

type cents struct{ Cents int }

func (cents) StateVersion() uint { return 2 }

func (c *cents) UpgradeState(_ uint, data []byte) error {
	var old account
	err := json.Unmarshal(data, &old)
	c.Cents = 100 * old.Balance
	return err
}

func TestStartingAndOldStates(t *testing.T) {
	d := drive(t, func(_ context.Context, _ *shard.Record, c *cents) error { c.Cents++; return nil })
	must(t, errors.Join(d.SetState("new", cents{5}), d.SetStored("old", 1, []byte(`{"Balance":3}`))))
	must(t, d.Send(shardtest.Record{Key: "new"}, shardtest.Record{Key: "old"}))
	wantStates(t, d, map[string]cents{"new": {6}, "old": {301}})
	must(t, d.SetStored("later", 3, nil))
	if err := d.Send(shardtest.Record{Key: "later"}); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("got %v, want the shard halted", err)
	}
}

type memo struct {
	Sum     int
	Visited int `json:"-"`
}

func TestRunAgreesWithAMember(t *testing.T) {
	for name, handler := range map[string]shard.Handler[memo]{
		"a field that is not stored": func(_ context.Context, _ *shard.Record, m *memo) error {
			m.Visited++
			m.Sum += m.Visited
			return nil
		},
		"65 outputs": func(_ context.Context, r *shard.Record, _ *memo) error {
			for i := range 65 {
				r.Emit(fmt.Sprint(i), nil)
			}
			return nil
		},
	} {
		topic, err := shard.Open(t.Context(), redistest.Client(t, redistest.Addr(t)), "topic", shard.WithShards(1))
		must(t, err)
		pub, records := topic.NewPublisher(), make([]shardtest.Record, 3)
		for range records {
			must(t, pub.Enqueue(t.Context(), "", nil))
		}
		must(t, pub.Close(t.Context()))
		memberErr := shard.Consume(t.Context(), topic, "group", handler, shard.Drain())
		want, _, err := shard.State[memo](t.Context(), topic, "group", "")
		must(t, err)
		switch got, err := shardtest.Run(t.Context(), handler, records...); {
		case (err == nil) != (memberErr == nil), err != nil && !strings.HasSuffix(memberErr.Error(), err.Error()):
			t.Errorf("%s: Run fails with %v, and a member with %v", name, err, memberErr)
		case err == nil && got.States[""] != want:
			t.Errorf("%s: Run has %+v, and a member %+v", name, got.States[""], want)
		}
	}
}
