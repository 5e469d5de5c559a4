package live

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/trace"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/tracing"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/records"
)

// A Publisher is a [shard.Publisher] of ticks, for one goroutine.
type Publisher struct {
	*shard.Publisher
	// Tracer, if set, starts a span for each tick. One that it samples travels with the tick.
	Tracer trace.Tracer

	value []byte
}

// NewPublisher returns a Publisher that sends frames, unless it is given [Plain].
func NewPublisher(topic *shard.Topic, opts ...shard.PublisherOption) *Publisher {
	return &Publisher{Publisher: topic.NewPublisher(opts...)}
}

// EnqueueTick is Enqueue for a tick. It does not keep t, and allocates only for a Tracer or an event ID.
func (p *Publisher) EnqueueTick(ctx context.Context, t *ticker.Tick) error {
	if t.Size.Sign() < 0 {
		return fmt.Errorf("publish a tick of %q: its size, %v, is negative", t.Symbol, t.Size)
	}
	if size := decimal.Coarse(t.Size); size != t.Size {
		t = new(*t)
		t.Size = size
	}
	p.value = t.AppendValue(p.value[:0])
	if p.Tracer != nil {
		return p.enqueueTraced(ctx, t.Symbol, records.TickOptions(t))
	}
	return p.Enqueue(ctx, t.Symbol, p.value, records.TickOptions(t)...)
}

func (p *Publisher) enqueueTraced(ctx context.Context, symbol string, opts []shard.RecordOption) error {
	ctx, span := p.Tracer.Start(ctx, "publish", trace.WithSpanKind(trace.SpanKindProducer))
	defer span.End()
	if span.SpanContext().IsSampled() {
		opts = append(opts, tracing.Headers(ctx)...)
	}
	return p.Enqueue(ctx, symbol, p.value, opts...)
}

// Plain makes a Publisher write each tick to the plain stream, as an entry
// with the fields symbol, price, size, time and prev_close.
func Plain() shard.PublisherOption {
	return shard.AsEntries(func(dst []string, key string, value []byte) ([]string, error) {
		t := ticker.Tick{Symbol: key}
		if err := t.DecodeValue(value); err != nil {
			return dst, err
		}
		return mapping.AppendEntry(dst, &t), nil
	})
}
