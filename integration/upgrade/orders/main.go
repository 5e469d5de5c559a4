// Command orders is a user's program, which the upgrade test builds against each release and against this tree.
// It stores what the ticklane binary cannot: a handler's own states, rows and outputs.
//
// This file uses only what every release has. The others are named for the first format that they need.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
)

var (
	addrs     = flag.String("addrs", "", "the server, or the nodes of a Cluster")
	topicName = flag.String("topic", "orders", "the topic")
	shards    = flag.Int("shards", 2, "the topic's shards")
	name      = flag.String("name", "clerk", "the member's name")
	competing = flag.Bool("competing", false, "bill in competing mode")
	broken    = flag.Bool("broken", false, `fail on the items "held" and "skipped"`)
	drain     = flag.Bool("drain", false, "exit once the group has caught up")
)

var commands = map[string]func(context.Context, *shard.Topic) error{
	"bill":  consumeOrders,
	"mail":  consumeInvoices,
	"print": printOrders,
}

// extend has the part of the handler that needs a later format. It returns what to note in place of the item.
var extend = func(_ *shard.Record, item string) string { return item }

// A ledger is a key's state: its items in the order of their handling.
type ledger struct{ Items []string }

func main() {
	flag.Parse()
	if err := run(commands[flag.Arg(0)]); err != nil {
		log.Fatal(err)
	}
}

func run(command func(context.Context, *shard.Topic) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: strings.Split(*addrs, ",")})
	defer rdb.Close()
	topic, err := shard.Open(ctx, rdb, *topicName, shard.WithShards(*shards))
	if err != nil {
		return err
	}
	return command(ctx, topic)
}

func options() []shard.Option {
	opts := []shard.Option{shard.WithName(*name), shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour)}
	if *drain {
		opts = append(opts, shard.Drain())
	}
	return opts
}

func consumeOrders(ctx context.Context, topic *shard.Topic) error {
	opts := options()
	if *competing {
		opts = append(opts, shard.Competing())
	}
	return shard.Consume(ctx, topic, "billing", bill, opts...)
}

func bill(_ context.Context, r *shard.Record, l *ledger) error {
	item := string(r.Value()) + r.Header("unit")
	switch {
	case *broken && item == "held":
		return errors.New("out of stock")
	case *broken && item == "skipped":
		return shard.Permanent(errors.New("no such item"))
	}
	item = extend(r, item)
	l.Items = append(l.Items, item)
	r.PutRow(fmt.Sprintf("%03d", len(l.Items)), []byte(item))
	r.Emit("invoices", []byte(item))
	return nil
}

func consumeInvoices(ctx context.Context, topic *shard.Topic) error {
	invoices, err := topic.Output(ctx, "billing", "invoices")
	if err != nil {
		return err
	}
	return shard.Consume(ctx, invoices, "mailer", note, options()...)
}

func note(_ context.Context, r *shard.Record, l *ledger) error {
	l.Items = append(l.Items, string(r.Value()))
	return nil
}

// printOrders prints a line of JSON for each key, with its state, its rows and what the mailer has noted of it.
func printOrders(ctx context.Context, topic *shard.Topic) error {
	invoices, err := topic.Output(ctx, "billing", "invoices")
	if err != nil {
		return err
	}
	mailed := map[string][]string{}
	err = shard.States(ctx, invoices, "mailer", func(key string, l *ledger) error {
		mailed[key] = l.Items
		return nil
	})
	if err != nil {
		return err
	}
	return shard.States(ctx, topic, "billing", func(key string, billed *ledger) error {
		var rows []string
		err := shard.Rows(ctx, topic, "billing", key, "", "", func(_ string, value []byte) error {
			rows = append(rows, string(value))
			return nil
		})
		if err != nil {
			return err
		}
		return printLine(map[string]any{"key": key, "billed": billed.Items, "rows": rows, "mailed": mailed[key]})
	})
}

func printLine(fields map[string]any) error { return json.NewEncoder(os.Stdout).Encode(fields) }
