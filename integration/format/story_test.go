//go:build unix

package format_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
)

type order struct{ Items string }

// bill fails on the items "held" and "skipped" while it is broken.
func bill(broken bool) shard.Handler[order] {
	return func(_ context.Context, r *shard.Record, o *order) error {
		item := string(r.Value())
		switch {
		case broken && item == "held":
			return errors.New("out of stock")
		case broken && item == "skipped":
			return shard.Permanent(errors.New("no such item"))
		}
		o.Items += string(r.Value()) + r.Header("unit") + ";"
		r.PutRow(strconv.Itoa(len(o.Items)), r.Value())
		r.Emit("invoices", r.Value())
		return nil
	}
}

// orders is a source. Its fifth record repeats the first.
func (w world) orders(topic *shard.Topic, n int) shard.Counts {
	pub := topic.NewPublisher(shard.FromSource("orders.csv"))
	for _, line := range []string{"a tea e1", "b held e2", "b rice e3", "c skipped e4", "a tea e1", "a milk e5", "c salt e6"}[:n] {
		f := strings.Fields(line)
		w.must(pub.Enqueue(w.Context(), f[0], []byte(f[1]), shard.WithIdempotencyKey(f[2]), shard.WithHeader("unit", "/kg")))
	}
	w.must(pub.Close(w.Context()))
	return pub.Counts()
}

// trades returns a file with one a minute, which climb and fall through 9,050 again and again.
func (w world) trades(from, to int) (file string) {
	lines := []string{"time,symbol,price,size"}
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("%d,BBCA,%d,100", 1740103200+i*60, 9000+i%7*20))
	}
	return w.write(fmt.Sprintf("trades-%d-%d.csv", from, to), strings.Join(lines, "\n")+"\n")
}

func (w world) job(key, item string) {
	w.must(w.rdb.XAdd(w.Context(), &redis.XAddArgs{Stream: "jobs", Values: []string{"key", key, "value", item}}).Err())
}

func (w world) firstHalf() {
	ctx := w.Context()

	// A held key with a parked record, a dead letter, and unread frames on both sides of a reshard.
	orders := w.create("orders", 2)
	w.orders(orders, 4)
	w.must(shard.Consume(ctx, orders, "billing", bill(true), shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour), shard.Drain()))
	w.orders(orders, 5)
	w.run("orders", "reshard --shards 3")
	w.orders(orders, 6)

	// A competing group with a dead letter, a pending entry and an unread one.
	jobs := w.open("jobs", shard.WithShards(1))
	w.job("a", "tea")
	w.job("b", "skipped")
	w.must(shard.Consume(ctx, jobs, "billing", bill(true), shard.Competing(), shard.WithName("pod"), shard.Drain()))
	w.job("a", "milk")
	w.must(w.rdb.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "billing", Consumer: "pod", Streams: []string{"jobs", ">"}, Block: -1}).Err())
	w.job("c", "salt")

	// Quotes, candles, rules and fired alerts, with ticks waiting as frames and as plain entries.
	w.create("market", 2)
	w.run("market", "alert add BBCA above 9999 --id never")
	w.run("market", "alert add BBCA crosses 9050 --id often")
	w.run("market", "replay --plain "+w.trades(0, 40))
	w.run("market", "evaluate --drain")
	w.run("market", "replay "+w.trades(40, 50))
	w.run("market", "replay --plain "+w.trades(50, 60))
}

func (w world) bills(topic *shard.Topic) map[string]string {
	all := map[string]string{}
	w.must(shard.States(w.Context(), topic, "billing", func(key string, o *order) error {
		all[key] = o.Items
		return nil
	}))
	return all
}

func (w world) retryAll(topic string, want int) {
	w.want("dead letters", len(w.list(topic, "dead list --group billing")), want)
	w.run(topic, "dead retry --all --group billing")
}

func (w world) secondHalf() {
	ctx := w.Context()
	orders := w.open("orders", shard.MustExist())
	w.want("the resumed source", w.orders(orders, 7), shard.Counts{Skipped: 6, Stored: 1})
	w.retryAll("orders", 2)
	w.must(shard.Consume(ctx, orders, "billing", bill(false), shard.Drain()))
	w.want("orders", w.bills(orders), map[string]string{"a": "tea/kg;milk/kg;", "b": "held/kg;rice/kg;", "c": "skipped/kg;salt/kg;"})
	var rows []string
	w.must(shard.Rows(ctx, orders, "billing", "a", "", "", func(name string, value []byte) error {
		rows = append(rows, name+"="+string(value))
		return nil
	}))
	w.want("rows", rows, []string{"15=milk", "7=tea"})
	invoices, err := orders.Output(ctx, "billing", "invoices")
	w.must(err)
	w.must(shard.Consume(ctx, invoices, "billing", bill(false), shard.Drain()))
	w.want("invoices", w.bills(invoices), map[string]string{"a": "tea;milk;", "b": "held;rice;", "c": "skipped;salt;"})

	jobs := w.open("jobs", shard.MustExist())
	w.retryAll("jobs", 1)
	w.must(shard.Consume(ctx, jobs, "billing", bill(false), shard.Competing(), shard.WithName("pod"), shard.Drain()))
	w.want("jobs", w.bills(jobs), map[string]string{"a": "tea;milk;", "b": "skipped;", "c": "salt;"})

	w.run("market", "evaluate --drain")
	w.run("market", "verify "+w.trades(0, 60))
	w.want("minutes", len(w.list("market", "candles BBCA --interval 1m")), 60)
	w.want("days", w.list("market", "candles BBCA --interval 1d", "open", "high", "close", "ticks"), []string{"9000 9120 9060 60"})
	w.want("fired alerts", len(w.list("market", "alert fired")), 17)
	w.want("rules", w.list("market", "alert list", "id", "symbol", "when", "price"), []string{"never BBCA above 9999", "often BBCA crosses 9050"})
}
