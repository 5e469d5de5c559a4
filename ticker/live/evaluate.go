package live

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/tracing"
	"github.com/ticklane/ticklane/ticker"
)

// Config says how a member evaluates. The zero value inherits everything.
type Config struct {
	// Zone is that of the trading day. A group keeps the one that it began
	// with, UTC if none, and refuses any other.
	Zone    *time.Location
	Mapping Mapping
	// Delay makes each tick take this much longer, in place of real work.
	Delay time.Duration
	// Trace names a symbol whose ticks are also emitted, with their effect, so
	// that [ReadTrace] can show the order in which they were committed.
	Trace  string
	Logger *zap.Logger
	// Tracer, if set, continues the OpenTelemetry trace that a tick carries.
	Tracer trace.Tracer
	Time   TimeRules
}

// Evaluate is one member of a group that keeps quotes and candles and fires
// alerts. It runs as [shard.Consume] does, with the same options. With [shard.Drain] it
// also waits for the clock to close the candles whose end is past.
func Evaluate(ctx context.Context, topic *shard.Topic, group string, c Config, opts ...shard.Option) error {
	market, zone, err := c.Time.agree(ctx, topic, group, c.Zone)
	if err != nil {
		return err
	}
	e := &evaluator{topic: topic, group: group, zone: zone, delay: c.Delay, trace: c.Trace, log: cmp.Or(c.Logger, zap.NewNop())}
	hearAsks := func(ctx context.Context) error { return e.pushes.refresh(ctx, topic, group) }
	return withEntries(ctx, topic, c.Mapping, e.log, hearAsks, func(decoder shard.Option) error {
		e.market.Store(market)
		if market != nil {
			opts = append([]shard.Option{shard.WithDrainDelay(max(market.CloseAfter, ticker.MinCloseAfter, e.pushes.longest()))}, opts...)
		}
		opts = append(slices.Clip(opts), decoder)
		if c.Tracer != nil || c.Delay > 0 {
			return shard.Consume(ctx, topic, group, tracing.Handler(c.Tracer, "evaluate", e.handle), opts...)
		}
		return shard.ConsumeBatches(ctx, topic, group, e.handleBatch, opts...)
	})
}
