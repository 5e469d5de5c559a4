package shard_test

import (
	"context"
	"fmt"

	"github.com/ticklane/ticklane/shard"
)

// Orders arrive by their ID, and are summed by account.
func ExampleRecord_EmitTo() {
	ctx := context.Background()
	open, done := startRedis(ctx)
	defer done()
	orders, exposure := open("orders"), open("exposure")
	publish(ctx, orders, "order-7", `{"Account":"A-1","Amount":30}`)
	publish(ctx, orders, "order-8", `{"Account":"A-1","Amount":12}`)

	type Order struct {
		Account string
		Amount  int
	}
	orPanic(shard.Consume(ctx, orders, "by-account", func(_ context.Context, r *shard.Record, _ *struct{}) error {
		order, err := shard.JSONValue[Order](r)
		r.EmitTo("exposure", order.Account, r.Value()) // undone if the call fails
		return err
	}, shard.Drain()))

	orPanic(shard.Consume(ctx, exposure, "sums", func(_ context.Context, r *shard.Record, total *int) error {
		order, err := shard.JSONValue[Order](r)
		*total += order.Amount
		return err
	}, shard.Drain()))

	fmt.Println(shard.State[int](ctx, exposure, "sums", "A-1"))
	// Output: 42 true <nil>
}

// Orders and payments meet in a third topic, whichever comes first.
func ExampleRecord_Emitter() {
	ctx := context.Background()
	open, done := startRedis(ctx)
	defer done()
	orders, payments, both := open("orders"), open("payments"), open("both")
	publish(ctx, payments, "payment-41", "order-7")
	publish(ctx, orders, "order-7", "two lamps")

	orPanic(shard.Consume(ctx, payments, "join", func(_ context.Context, r *shard.Record, _ *struct{}) error {
		r.EmitTo("both", string(r.Value()), nil)
		return nil
	}, shard.Drain()))
	orPanic(shard.Consume(ctx, orders, "join", func(_ context.Context, r *shard.Record, _ *struct{}) error {
		r.EmitTo("both", r.Key(), r.Value())
		return nil
	}, shard.Drain()))

	type Pair struct{ Goods, Payment string }
	orPanic(shard.Consume(ctx, both, "shipping", func(_ context.Context, r *shard.Record, p *Pair) error {
		if from, _ := r.Emitter(); from.Topic == "orders" {
			p.Goods = string(r.Value())
		} else {
			p.Payment = from.Key
		}
		if p.Goods != "" && p.Payment != "" {
			fmt.Printf("%s: ship %s, paid by %s\n", r.Key(), p.Goods, p.Payment)
			r.DeleteState()
		}
		return nil
	}, shard.Drain()))
	// Output: order-7: ship two lamps, paid by payment-41
}
