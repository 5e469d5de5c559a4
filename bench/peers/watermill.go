package main

import (
	"context"
	"errors"
	"time"

	"github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

// Watermill makes a round trip for each XADD, read and XACK, and has no setting
// for batches. So its users run many publishers and subscribers at once.
const (
	publishers         = 16
	subscribersAMember = 4
)

type watermill struct{ *harness.Run }

func openWatermill(_ context.Context, r *harness.Run) (harness.Pipe, error) {
	w := watermill{r}
	return harness.Pipe{Publish: w.publish, Consume: w.consume, Trim: r.TrimStream, Delete: r.DeleteStream}, nil
}

func (w watermill) publish(ctx context.Context) error {
	pub, err := redisstream.NewPublisher(redisstream.PublisherConfig{Client: w.Redis}, nil)
	if err != nil {
		return err
	}
	laneOf := func(symbol string) int { return harness.Partition(symbol, publishers) }
	return w.SendEach(ctx, publishers, laneOf, func(_ context.Context, tick harness.Raw) error {
		return pub.Publish(w.Name, message.NewMessage("", message.Payload(tick))) // a UUID is optional
	})
}

func (w watermill) consume(ctx context.Context, _ int) error {
	tasks, ctx := errgroup.WithContext(ctx)
	for range subscribersAMember {
		tasks.Go(func() error { return w.subscribe(ctx) })
	}
	return tasks.Wait()
}

func (w watermill) subscribe(ctx context.Context) (err error) {
	sub, err := redisstream.NewSubscriber(redisstream.SubscriberConfig{
		Client: borrowed{w.Redis}, ConsumerGroup: harness.Group,
		BlockTime: 25 * time.Millisecond, DisableIndefiniteInitialBlock: true,
		ShouldStopOnReadErrors: func(error) bool { return true },
	}, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sub.Close()) }()
	messages, err := sub.Subscribe(ctx, w.Name)
	if err != nil {
		return err
	}
	for m := range messages {
		tick := harness.Raw(m.Payload)
		if err := w.Handle(tick); err != nil {
			return err
		}
		m.Ack()
		// A message's context ends once its XACK is answered, before the next is delivered.
		<-m.Context().Done()
		w.Committed(1, tick.Places())
	}
	return errors.New("the subscription ended")
}

// borrowed keeps a subscriber from closing the run's client.
type borrowed struct{ redis.UniversalClient }

func (borrowed) Close() error { return nil }
