package main

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
)

func TestRunBillsTheOrder(t *testing.T) {
	rdb := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	defer rdb.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	ended := make(chan error)
	go func() {
		err := run(ctx, rdb)
		stop()
		ended <- err
	}()

	invoice, err := firstInvoice(ctx, rdb)
	stop()
	err = errors.Join(err, <-ended)
	if err != nil || invoice != "order-7 owes 30" {
		t.Fatalf("got the invoice %q, %v", invoice, err)
	}
}

func firstInvoice(ctx context.Context, rdb *redis.Client) (invoice string, err error) {
	topic, err := shard.Open(ctx, rdb, "orders")
	if err != nil {
		return "", err
	}
	for poll := time.Tick(10 * time.Millisecond); invoice == "" && ctx.Err() == nil; <-poll {
		var invoices *shard.Topic
		invoices, err = topic.Output(ctx, "billing", "invoices")
		if err != nil {
			continue // the group is yet to start
		}
		err = shard.Scan(ctx, invoices, time.Time{}, false, func(r *shard.Record) error {
			invoice = r.Key() + " " + string(r.Value())
			return nil
		})
	}
	return invoice, err
}
