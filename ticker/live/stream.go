package live

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/tracing"
	"github.com/ticklane/ticklane/ticker"
)

// RunToStream is [Notifier.Run] with a Sink that adds each alert to the plain
// stream of another topic, as an entry with the fields of [ticker.AlertColumns].
// A failure that its publisher cannot wait out ends it, with the alert undelivered.
func (n Notifier) RunToStream(ctx context.Context, topic *shard.Topic, group string, to *shard.Topic, opts ...shard.Option) error {
	if to.Name() == topic.Name() {
		return errors.New("alerts cannot go to the stream of their own ticks")
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	var failure atomic.Pointer[error]

	pub := to.NewPublisher(shard.AsEntries(alertEntry))
	n.Sink = func(call context.Context, a ticker.Alert) error {
		err := pub.Publish(call, a.Symbol, a.AppendValue(nil), tracing.Headers(call)...)
		if err != nil && call.Err() == nil {
			failure.CompareAndSwap(nil, &err)
			stop()
		}
		return err
	}
	d := n.newDelivery(running)
	output, err := d.open(running, topic, group, AlertsOutput)
	if err == nil {
		err = d.consume(running, output, false, opts)
	}

	// Whatever the publisher still holds was not committed, and will come again.
	stop()
	_ = pub.Close(running)
	if first := failure.Load(); first != nil {
		return *first
	}
	return err
}

func alertEntry(fields []string, symbol string, value []byte) ([]string, error) {
	a := ticker.Alert{Symbol: symbol}
	if err := a.DecodeValue(value); err != nil {
		return fields, err
	}
	if a.Meta == nil {
		a.Meta = []byte("null")
	}
	cells := a.Row()
	for i, name := range ticker.AlertColumns() {
		fields = append(fields, name, cells[i])
	}
	return fields, nil
}
