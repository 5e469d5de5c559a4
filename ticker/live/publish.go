package live

import (
	"context"
	"fmt"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// A Publisher is a [shard.Publisher] of ticks, for one goroutine.
type Publisher struct {
	*shard.Publisher
	value []byte
}

// NewPublisher returns a Publisher that sends frames, unless it is given [Plain].
func NewPublisher(topic *shard.Topic, opts ...shard.PublisherOption) *Publisher {
	return &Publisher{Publisher: topic.NewPublisher(opts...)}
}

// EnqueueTick is Enqueue for a tick. It does not allocate, and does not keep t.
func (p *Publisher) EnqueueTick(ctx context.Context, t *ticker.Tick) error {
	if t.Size.Sign() < 0 {
		return fmt.Errorf("publish a tick of %q: its size, %v, is negative", t.Symbol, t.Size)
	}
	p.value = t.AppendValue(p.value[:0])
	return p.Enqueue(ctx, t.Symbol, p.value)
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
