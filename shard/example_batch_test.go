package shard_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// One statement writes a whole batch. A record's origin makes a repeat harmless.
func ExampleConsumeBatches() {
	ctx := context.Background()
	open, done := startRedis(ctx)
	defer done()
	payments := open("payments")
	publish(ctx, payments, "A-1", "30", "12")
	var db printingDB // in place of a *sql.DB

	orPanic(shard.ConsumeBatches(ctx, payments, "sink", func(ctx context.Context, batch []shard.KeyBatch[struct{}]) error {
		var args []any
		for _, account := range batch {
			for _, r := range account.Records {
				args = append(args, r.Origin().String(), account.Key, string(r.Value()))
			}
		}
		rows := strings.Repeat(", (?, ?, ?)", len(args)/3)[2:]
		_, err := db.ExecContext(ctx, "INSERT INTO payments VALUES "+rows+" ON CONFLICT DO NOTHING", args...)
		return err // the shard backs off while the database is away
	}, shard.WithBatch(1000, 10*time.Millisecond), shard.Drain()))
	// Output:
	// INSERT INTO payments VALUES (?, ?, ?), (?, ?, ?) ON CONFLICT DO NOTHING
	// 6 arguments
}

type printingDB struct{}

func (printingDB) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	_, err := fmt.Printf("%s\n%d arguments\n", query, len(args))
	return nil, err
}
