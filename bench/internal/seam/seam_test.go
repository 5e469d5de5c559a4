package seam

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

func TestACandleThatDiffersFromThePassIsFound(t *testing.T) {
	ctx := t.Context()
	topic, err := shard.Open(ctx, redistest.Client(t, redistest.Addr(t)), "ticks", shard.WithShards(1))
	if err != nil {
		t.Fatal(err)
	}
	pub, pass := NewPublisher(topic), NewPass()
	opening := time.Date(2024, 1, 2, 9, 0, 0, 0, time.UTC)
	for _, symbol := range []string{"RIGHT", "WRONG"} {
		for minute := range 3 {
			at := opening.Add(time.Duration(minute) * time.Minute)
			tick := ticker.Tick{Symbol: symbol, Time: at.UnixNano(), HasTime: true, Price: ticker.Int(100), Size: ticker.Int(1)}
			pass.Add(tick)
			if symbol == "WRONG" && minute == 1 {
				tick.Time -= int64(time.Second) // into the minute before
			}
			if err := pub.EnqueueTick(ctx, &tick); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := errors.Join(pub.Close(ctx), live.Evaluate(ctx, topic, "group", live.Config{}, shard.Drain())); err != nil {
		t.Fatal(err)
	}
	wrong, err := WrongCandles(ctx, pass, topic, "group")
	if err != nil || !slices.Equal(wrong, []string{"WRONG"}) {
		t.Errorf("got %q, %v, want only WRONG", wrong, err)
	}
}
