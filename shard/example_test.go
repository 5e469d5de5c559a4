package shard_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/shard"
)

// startRedis stands in for your own Redis, and open for shard.Open on that.
func startRedis(ctx context.Context) (open func(topic string) *shard.Topic, done func()) {
	server, err := localredis.Start(ctx)
	orPanic(err)
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr})
	return func(name string) *shard.Topic {
		topic, err := shard.Open(ctx, rdb, name, shard.WithShards(4))
		orPanic(err)
		return topic
	}, func() { orPanic(errors.Join(rdb.Close(), server.Close())) }
}

func openOrders(ctx context.Context) (topic *shard.Topic, done func()) {
	open, done := startRedis(ctx)
	return open("orders"), done
}

// publish stores some records of a key.
func publish(ctx context.Context, topic *shard.Topic, key string, values ...string) {
	pub := topic.NewPublisher()
	for _, value := range values {
		orPanic(pub.Enqueue(ctx, key, []byte(value)))
	}
	orPanic(pub.Close(ctx))
}

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

type Order struct{ Total int }

func Example() {
	ctx := context.Background()
	topic, done := openOrders(ctx)
	defer done()

	pub := topic.NewPublisher()
	for _, price := range []string{"30", "12"} {
		orPanic(pub.Enqueue(ctx, "order-7", []byte(price)))
	}
	orPanic(pub.Close(ctx))

	orPanic(shard.Consume(ctx, topic, "billing", func(_ context.Context, r *shard.Record, o *Order) error {
		price, err := strconv.Atoi(string(r.Value()))
		o.Total += price
		fmt.Println(r.Key(), "is at", o.Total)
		return shard.Permanent(err)
	}, shard.Drain()))
	// Output:
	// order-7 is at 30
	// order-7 is at 42
}

// A second group consumes what the first one emits.
func ExampleTopic_Output() {
	ctx := context.Background()
	topic, done := openOrders(ctx)
	defer done()
	orPanic(topic.NewPublisher().Publish(ctx, "order-7", []byte("paid")))

	orPanic(shard.Consume(ctx, topic, "billing", func(_ context.Context, r *shard.Record, _ *struct{}) error {
		r.Emit("invoices", fmt.Appendf(nil, "your order is %s", r.Value()))
		return nil
	}, shard.Drain()))

	invoices, err := topic.Output(ctx, "billing", "invoices")
	orPanic(err)
	orPanic(shard.Consume(ctx, invoices, "mailer", func(_ context.Context, r *shard.Record, _ *struct{}) error {
		fmt.Printf("%s: %s\n", r.Key(), r.Value())
		return nil
	}, shard.Drain()))
	// Output: order-7: your order is paid
}

// A record that keeps failing holds its own key, and no other.
func ExampleOnDead() {
	ctx := context.Background()
	topic, done := openOrders(ctx)
	defer done()
	pub := topic.NewPublisher()
	for _, order := range []string{"order-7", "order-7", "order-8"} {
		orPanic(pub.Publish(ctx, order, nil))
	}

	orPanic(shard.Consume(ctx, topic, "billing", func(_ context.Context, r *shard.Record, o *Order) error {
		o.Total++
		if r.Key() == "order-7" {
			return errors.New("card declined")
		}
		return nil
	}, shard.Drain(), shard.WithBackoff(time.Millisecond, time.Second), shard.OnDead(func(d shard.DeadLetter) {
		fmt.Println(d.Key, "is held after", d.Attempts, "attempts:", d.Err)
	})))

	orPanic(shard.States(ctx, topic, "billing", func(key string, o *Order) error {
		fmt.Println(key, *o)
		return nil
	}))
	// Output:
	// order-7 is held after 5 attempts: card declined
	// order-8 {1}
}
