package live

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/settings"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

func TestQuoteIsPushedWhenAResetLeavesItAsManyTicks(t *testing.T) {
	t.Parallel()
	ctx, topic := t.Context(), newTopic(t, redistest.Addr(t), shard.WithShards(1))
	tickAndDrain := func(at time.Time) {
		pub := NewPublisher(topic)
		must(t, pub.EnqueueTick(ctx, &ticker.Tick{Symbol: "A", HasTime: true, Time: at.UnixNano()}))
		must(t, pub.Close(ctx))
		must(t, Evaluate(ctx, topic, group, Config{Time: prompt}, shard.Drain()))
	}
	right := time.Date(2025, 2, 21, 2, 0, 0, 0, time.UTC)
	tickAndDrain(right.Add(time.Second))
	_, _, err := (&settings.Subscriber{Topic: topic, Group: group}).Renew(ctx, time.Millisecond)
	must(t, err)
	changes := topic.NewPublisher(shard.ToGroup(group))
	must(t, changes.Enqueue(ctx, "A", records.Change{Kind: records.ResetQuote}.Value()))
	must(t, changes.Close(ctx))
	tickAndDrain(right)

	output, err := topic.Output(ctx, group, records.Quotes)
	must(t, err)
	var last ticker.Quote
	must(t, shard.Scan(ctx, output, time.Time{}, false, func(r *shard.Record) (err error) {
		last, _, err = records.Quote(r.Key(), r.Value())
		return err
	}))
	if !last.Time.Equal(right) {
		t.Errorf("the last quote that was pushed is of %v, want %v", last.Time, right)
	}
}
