// Package format_test shows that what a release stored opens, whole, in this build.
package format_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// A snapshot is the DUMP of every key that a release left on Redis 7.0, halfway through a
// story. It stands for users' data, so it is never written again; a new format gets another.
const format1, format2 = "testdata/format1.json", "testdata/format2.json"

var write = flag.Bool("format.write", false, "write the newest format's snapshot, unless it exists")

type world struct {
	*testing.T
	rdb *redis.Client
}

func newWorld(t *testing.T) world { return world{t, redistest.Client(t, redistest.RealAddr(t))} }

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) open(name string, opts ...shard.TopicOption) (*shard.Topic, *admin.Admin) {
	w.Helper()
	topic, err := shard.Open(w.Context(), w.rdb, name, opts...)
	w.must(err)
	ops, err := admin.Open(w.Context(), w.rdb, name)
	w.must(err)
	return topic, ops
}

func (w world) want(what string, got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type order struct{ Items string }

// bill fails on the items "held" and "skipped" while it is broken.
func bill(broken bool) shard.Handler[order] {
	return func(_ context.Context, r *shard.Record, o *order) error {
		switch item := string(r.Value()); {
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

// trades returns one a minute, which climb and fall through 9,050 again and again.
func trades(from, to int64) (ticks []ticker.Tick) {
	for i := from; i < to; i++ {
		ticks = append(ticks, ticker.Tick{Symbol: "BBCA", Time: 1740103200e9 + i*60e9, HasTime: true, Price: ticker.Int(9000 + i%7*20), Size: ticker.Int(100)})
	}
	return ticks
}

func rules() []ticker.Rule {
	crosses, above := ticker.NewRule("BBCA", ticker.Crosses, ticker.Int(9050)), ticker.NewRule("BBCA", ticker.Above, ticker.Int(9999))
	crosses.ID, above.ID = "often", "never"
	return []ticker.Rule{above, crosses}
}

func (w world) trade(topic *shard.Topic, ticks []ticker.Tick, opts ...shard.PublisherOption) {
	pub := live.NewPublisher(topic, opts...)
	for i := range ticks {
		w.must(pub.EnqueueTick(w.Context(), &ticks[i]))
	}
	w.must(pub.Close(w.Context()))
}

func (w world) job(key, item string) {
	w.must(w.rdb.XAdd(w.Context(), &redis.XAddArgs{Stream: "jobs", Values: []string{"key", key, "value", item}}).Err())
}

func (w world) firstHalf() {
	ctx, forGood := w.Context(), admin.Retention{Age: 200 * 365 * 24 * time.Hour, Bytes: 1 << 30}

	// A held key with a parked record, a dead letter, and unread frames on both sides of a reshard.
	orders, ops := w.open("orders", shard.WithShards(2))
	w.must(ops.Retain(ctx, forGood))
	w.orders(orders, 4)
	w.must(shard.Consume(ctx, orders, "billing", bill(true), shard.WithAttempts(1), shard.WithBackoff(time.Hour, time.Hour), shard.Drain()))
	w.orders(orders, 5)
	w.must(ops.Reshard(ctx, 3))
	w.orders(orders, 6)

	// A competing group with a dead letter, a pending entry and an unread one.
	jobs, _ := w.open("jobs", shard.WithShards(1))
	w.job("a", "tea")
	w.job("b", "skipped")
	w.must(shard.Consume(ctx, jobs, "billing", bill(true), shard.Competing(), shard.WithName("pod"), shard.Drain()))
	w.job("a", "milk")
	w.must(w.rdb.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "billing", Consumer: "pod", Streams: []string{"jobs", ">"}, Block: -1}).Err())
	w.job("c", "salt")

	// Quotes, candles, rules and fired alerts, with ticks waiting as frames and as plain entries.
	market, ops := w.open("market", shard.WithShards(2))
	w.must(ops.Retain(ctx, forGood))
	editor := live.NewEditor(market, "evaluators")
	_, err := editor.Put(ctx, rules())
	w.must(errors.Join(err, editor.Close(ctx)))
	w.trade(market, trades(0, 40), live.Plain())
	w.must(live.Evaluate(ctx, market, "evaluators", live.Config{}, shard.Drain()))
	w.trade(market, trades(40, 50))
	w.trade(market, trades(50, 60), live.Plain())
}

func (w world) bills(topic *shard.Topic) map[string]string {
	all := map[string]string{}
	w.must(shard.States(w.Context(), topic, "billing", func(key string, o *order) error {
		all[key] = o.Items
		return nil
	}))
	return all
}

func (w world) retryAll(ops *admin.Admin, want int) {
	n, err := ops.RetryDead(w.Context(), "billing")
	w.must(err)
	w.want("dead letters", n, want)
}

func (w world) secondHalf() {
	ctx := w.Context()
	orders, ops := w.open("orders", shard.MustExist())
	w.want("the resumed source", w.orders(orders, 7), shard.Counts{Skipped: 6, Stored: 1})
	w.retryAll(ops, 2)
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

	jobs, ops := w.open("jobs", shard.MustExist())
	w.retryAll(ops, 1)
	w.must(shard.Consume(ctx, jobs, "billing", bill(false), shard.Competing(), shard.WithName("pod"), shard.Drain()))
	w.want("jobs", w.bills(jobs), map[string]string{"a": "tea;milk;", "b": "skipped;", "c": "salt;"})

	market, _ := w.open("market", shard.MustExist())
	w.must(live.Evaluate(ctx, market, "evaluators", live.Config{}, shard.Drain()))
	pass := live.NewPass(time.UTC)
	for _, rule := range rules() {
		w.must(pass.AddRule(rule))
	}
	for _, tick := range trades(0, 60) {
		pass.Add(tick)
	}
	wrong, err := pass.Verify(ctx, market, "evaluators")
	w.must(err)
	w.want("wrong quotes and candles", len(wrong), 0)
	fired := 0
	w.must(live.Fired(ctx, market, "evaluators", time.Time{}, false, func(ticker.Alert) error { fired++; return nil }))
	w.want("fired alerts", fired, 17)
	left, _, err := live.Rules(ctx, market, "evaluators", live.Cursor{}, 10)
	w.must(err)
	w.want("rules", fmt.Sprint(left), fmt.Sprint(rules()))
}

func (w world) restore(snapshot string) {
	var dumps map[string][]byte
	data, err := os.ReadFile(snapshot)
	w.must(errors.Join(err, json.Unmarshal(data, &dumps)))
	for key, dump := range dumps {
		w.must(w.rdb.Restore(w.Context(), key, 0, string(dump)).Err())
	}
}

func TestFormat1CarriesOn(t *testing.T) {
	w := newWorld(t)
	w.restore(format1)
	w.secondHalf()
}

func TestFormat2CarriesOn(t *testing.T) {
	w := newWorld(t)
	w.restore(format2)
	w.secondHalf()
	w.secondHalfOfFormat2()
}

func TestNewerFormatIsRefused(t *testing.T) {
	w := newWorld(t)
	w.restore(format1)
	w.must(w.rdb.HSet(t.Context(), w.rdb.Keys(t.Context(), "*:orders:meta").Val()[0], "format", 2).Err())
	if _, err := shard.Open(t.Context(), w.rdb, "orders"); err == nil || !strings.Contains(err.Error(), `format "2"`) {
		t.Errorf("got %v", err)
	}
}

// This build's own data must tell the same story as the snapshot.
func TestPresentFormatCarriesOn(t *testing.T) {
	w := newWorld(t)
	w.firstHalf()
	w.firstHalfOfFormat2()
	if *write {
		dumps := map[string][]byte{}
		for _, key := range w.rdb.Keys(t.Context(), "*").Val() {
			dumps[key] = []byte(w.rdb.Dump(t.Context(), key).Val())
		}
		file, err := os.OpenFile(format2, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		w.must(err)
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", " ")
		w.must(errors.Join(encoder.Encode(dumps), file.Close()))
	}
	w.secondHalf()
	w.secondHalfOfFormat2()
}
