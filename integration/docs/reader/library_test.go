// Package reader_test uses the Go API that the docs name in their prose, as a reader of them would.
// A change that makes it need an edit breaks such a reader's program.
package reader_test

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/shardtest"
	"github.com/ticklane/ticklane/shard/tracing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func open(t *testing.T, name string, opts ...shard.TopicOption) (*shard.Topic, *redis.Client) {
	t.Parallel()
	rdb := redistest.Client(t, redistest.Addr(t))
	topic, err := shard.Open(t.Context(), rdb, name, opts...)
	must(t, err)
	return topic, rdb
}

func publish(t *testing.T, pub *shard.Publisher, key string, values ...string) {
	for _, value := range values {
		must(t, pub.Enqueue(t.Context(), key, []byte(value)))
	}
	must(t, pub.Flush(t.Context()))
	must(t, pub.Close(t.Context()))
}

type order struct{ Total int }

func bill(_ context.Context, r *shard.Record, o *order) error {
	price, err := strconv.Atoi(string(r.Value()))
	o.Total += price
	return shard.Permanent(err)
}

func TestStatesRowsAndTheIndex(t *testing.T) {
	topic, _ := open(t, "orders", shard.WithSlog(slog.New(slog.DiscardHandler)), shard.WithLinger(time.Millisecond))
	ctx := t.Context()
	publish(t, topic.NewPublisher(), "order-7", "30", "12")
	publish(t, topic.NewPublisher(), "order-8", "5")
	publish(t, topic.NewPublisher(shard.ToGroup("billing")), "order-8", "finished")

	var commits, leases atomic.Int64
	handler := func(ctx context.Context, r *shard.Record, o *order) error {
		if r.Addressed() {
			r.DeleteState()
			return nil
		}
		earlier := 0
		for range r.Rows("", "") {
			earlier++
		}
		r.PutRow(strconv.Itoa(earlier), r.Value())
		r.AddIndex("ana", "order", nil)
		return bill(ctx, r, o)
	}
	must(t, shard.Consume(ctx, topic, "billing", handler, shard.Drain(),
		shard.OnCommit(func(shard.Commit) { commits.Add(1) }),
		shard.OnLease(func(int, bool) { leases.Add(1) })))
	want(t, "commits and leases were reported", commits.Load() > 0 && leases.Load() > 0, true)

	states := map[string]order{}
	must(t, shard.States(ctx, topic, "billing", func(key string, o *order) error {
		states[key] = *o
		return nil
	}))
	want(t, "the states", states, map[string]order{"order-7": {42}})

	var rows []string
	must(t, shard.Rows(ctx, topic, "billing", "order-7", "", "", func(name string, value []byte) error {
		rows = append(rows, name+"="+string(value))
		return nil
	}))
	want(t, "the rows", rows, []string{"0=30", "1=12"})

	indexed := map[string]bool{}
	must(t, shard.Index(ctx, topic, "billing", "ana", func(key, _ string, _ []byte) error {
		indexed[key] = true
		return nil
	}))
	want(t, "the index has the order", indexed["order-7"], true)

	must(t, shard.SetState(ctx, topic, "billing", "order-7", order{1}))
	repaired, _, err := shard.State[order](ctx, topic, "billing", "order-7")
	must(t, err)
	want(t, "the repaired state", repaired, order{1})
}

func TestDeadLettersAndTheStatus(t *testing.T) {
	topic, rdb := open(t, "orders", shard.WithLogger(zap.NewNop()))
	ctx := t.Context()
	publish(t, topic.NewPublisher(), "order-7", "dear", "free", "30")
	must(t, shard.Consume(ctx, topic, "billing", bill, shard.Drain(), shard.SkipDead()))

	ops, err := admin.Open(ctx, rdb, "orders")
	must(t, err)
	status, err := ops.Status(ctx, "billing")
	must(t, err)
	want(t, "handled, dead and lag", []int64{status.Handled, status.Dead, status.Lag}, []int64{1, 2, 0})
	want(t, "why it has stalled", status.Stalled, "")

	letters := map[string]admin.DeadLetter{}
	must(t, ops.Dead(ctx, "billing", func(letter admin.DeadLetter) error {
		letters[string(letter.Value)] = letter
		return nil
	}))
	dear := letters["dear"]
	want(t, "the letter's key, hold and reason", []any{dear.Key, dear.Held, dear.Reason != ""}, []any{"order-7", false, true})
	dropped, err := ops.DropDead(ctx, "billing", dear.ID)
	must(t, err)
	retried, err := ops.RetryDead(ctx, "billing")
	must(t, err)
	want(t, "dropped and retried", []int{dropped, retried}, []int{1, 1})
}

func TestBatchesAndAJoin(t *testing.T) {
	topic, rdb := open(t, "orders")
	ctx := t.Context()
	exposure, err := shard.Open(ctx, rdb, "exposure")
	must(t, err)
	publish(t, topic.NewPublisher(), "order-7", "30")
	publish(t, topic.NewPublisher(), "order-8", "12")

	regroup := func(_ context.Context, batch []shard.KeyBatch[struct{}]) error {
		for i := range batch {
			if batch[i].Key == "order-8" {
				batch[i].Fail(shard.Permanent(errors.New("no such account")))
				continue
			}
			for _, r := range batch[i].Records {
				r.EmitTo("exposure", "ana", r.Value())
			}
		}
		return nil
	}
	must(t, shard.ConsumeBatches(ctx, topic, "regroup", regroup, shard.Drain(), shard.WithBatch(10, time.Millisecond)))

	var from []string
	must(t, shard.Scan(ctx, exposure, time.Time{}, false, func(r *shard.Record) error {
		emitter, _ := r.Emitter()
		from = append(from, emitter.Topic+" "+emitter.Key)
		return nil
	}))
	want(t, "the emitters", from, []string{"orders order-7"})
}

func TestACursorResumesFromItsText(t *testing.T) {
	topic, _ := open(t, "orders")
	var saved []byte
	for _, value := range []string{"30", "12"} {
		publish(t, topic.NewPublisher(), "order-7", value)
		var at shard.Cursor
		must(t, at.UnmarshalText(saved))
		var seen []string
		err := shard.ScanFrom(t.Context(), topic, &at, false, func(r *shard.Record) error {
			seen = append(seen, string(r.Value()))
			return nil
		})
		want(t, "there is a gap", errors.Is(err, shard.ErrGap), false)
		must(t, err)
		want(t, "the new records", seen, []string{value})
		saved, err = at.MarshalText()
		must(t, err)
	}
}

func TestCompetingMode(t *testing.T) {
	topic, rdb := open(t, "jobs")
	must(t, rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: "jobs", Values: []string{"key", "order-7", "value", "30"}}).Err())
	must(t, shard.Consume(t.Context(), topic, "billing", bill, shard.Competing(), shard.Drain()))
	state, _, err := shard.State[order](t.Context(), topic, "billing", "order-7")
	must(t, err)
	want(t, "the state", state, order{30})
}

func TestATraceReachesTheHandler(t *testing.T) {
	topic, _ := open(t, "orders")
	tracer := sdktrace.NewTracerProvider().Tracer("reader")
	ctx, span := tracer.Start(t.Context(), "publish")
	defer span.End()
	pub := topic.NewPublisher()
	must(t, pub.Publish(ctx, "order-7", []byte("30"), tracing.Headers(ctx)...))
	must(t, pub.Close(ctx))

	var got trace.TraceID
	handler := tracing.Handler(tracer, "bill", func(ctx context.Context, _ *shard.Record, _ *struct{}) error {
		got = trace.SpanContextFromContext(ctx).TraceID()
		return nil
	})
	must(t, shard.Consume(t.Context(), topic, "billing", handler, shard.Drain()))
	want(t, "the trace", got, span.SpanContext().TraceID())
}

func TestARetryWithoutRedis(t *testing.T) {
	away := true
	member, err := shardtest.New(t.Context(), func(ctx context.Context, r *shard.Record, o *order) error {
		if away {
			away = false
			return shard.RetryAfter(errors.New("the bank is away"), time.Minute)
		}
		return bill(ctx, r, o)
	})
	must(t, err)
	defer member.Close()
	must(t, member.Send(shardtest.Record{Key: "order-7", Value: []byte("30")}))
	for _, total := range []int{0, 30} {
		must(t, member.Advance(40*time.Second))
		states, err := member.States()
		must(t, err)
		want(t, "the total", states["order-7"].Total, total)
	}
}
