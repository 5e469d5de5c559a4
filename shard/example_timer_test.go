package shard_test

import (
	"context"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/shardtest"
)

// An order is cancelled unless it is paid within 30 s.
func ExampleRecord_SetTimer() {
	expire := func(_ context.Context, r *shard.Record, status *string) error {
		_, fired := r.Timer()
		switch event := string(r.Value()); {
		case fired:
			*status = "cancelled"
		case event == "placed":
			*status = "open"
			r.SetTimer("unpaid", r.Time().Add(30*time.Second), nil)
		case event == "paid" && *status == "open":
			*status = "paid"
			r.CancelTimer("unpaid")
		}
		return nil
	}

	// With Redis, this is shard.Consume(ctx, topic, "expiry", expire).
	member, err := shardtest.New(context.Background(), expire)
	orPanic(err)
	defer member.Close()
	send := func(order, event string) { orPanic(member.Send(shardtest.Record{Key: order, Value: []byte(event)})) }
	send("order-7", "placed")
	send("order-8", "placed")
	orPanic(member.Advance(29 * time.Second))
	send("order-7", "paid")
	orPanic(member.Advance(2 * time.Second))
	send("order-8", "paid")
	fmt.Println(member.States())
	// Output: map[order-7:paid order-8:cancelled] <nil>
}

// A visit ends when its user has been quiet for five minutes.
func ExampleRecord_Timer() {
	visits := func(_ context.Context, r *shard.Record, clicks *int) error {
		if _, fired := r.Timer(); fired {
			r.Emit("visits", fmt.Append(nil, *clicks, " clicks"))
			r.DeleteState()
			return nil
		}
		*clicks++
		r.SetTimer("quiet", r.Time().Add(5*time.Minute), nil) // in place of the one before
		return nil
	}

	member, err := shardtest.New(context.Background(), visits)
	orPanic(err)
	defer member.Close()
	for _, minutes := range []time.Duration{4, 4, 6, 1, 60} {
		orPanic(member.Send(shardtest.Record{Key: "user-1"}))
		orPanic(member.Advance(minutes * time.Minute))
	}
	for _, visit := range member.Output("visits") {
		fmt.Printf("%s: %s\n", visit.Key, visit.Value)
	}
	// Output:
	// user-1: 3 clicks
	// user-1: 2 clicks
}
