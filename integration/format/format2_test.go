package format_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// farOff is the time of a timer that never fires.
var farOff = time.Date(2199, 1, 1, 0, 0, 0, 0, time.UTC)

// ship sets a timer at a key's first record, and passes each record on with the time of that.
func ship(_ context.Context, r *shard.Record, _ *struct{}) error {
	at, waits := r.TimerAt("expiry")
	if !waits {
		r.SetTimer("expiry", farOff, nil)
	}
	r.EmitTo("parcels", "depot", fmt.Append(nil, string(r.Value()), " ", at.Equal(farOff)))
	return nil
}

func (w world) send(topic *shard.Topic, key, value string) {
	pub := topic.NewPublisher()
	w.must(errors.Join(pub.Enqueue(w.Context(), key, []byte(value)), pub.Close(w.Context())))
}

func (w world) coins(rows string) {
	w.must(w.rdb.XAdd(w.Context(), &redis.XAddArgs{Stream: "coins", Values: []string{"ticks", "coin,time,price,size\n" + rows}}).Err())
}

func (w world) evaluateCoins(topic *shard.Topic, c live.Config) {
	w.must(live.Evaluate(w.Context(), topic, "evaluators", c, shard.Drain()))
	stream, _ := w.open("coin-alerts", shard.WithShards(1))
	w.must(live.Notifier{Name: "app"}.RunToStream(w.Context(), topic, "evaluators", stream, shard.Drain()))
}

// firstHalfOfFormat2 stores what format 1 lacks.
func (w world) firstHalfOfFormat2() {
	ctx, forGood := w.Context(), admin.Retention{Age: 200 * 365 * 24 * time.Hour, Bytes: 1 << 30}

	// A timer, and an outbox whose marks lie in another topic.
	_, ops := w.open("parcels", shard.WithShards(1))
	w.must(ops.Retain(ctx, forGood))
	packed, _ := w.open("packed", shard.WithShards(1))
	w.send(packed, "a", "tea")
	w.must(shard.Consume(ctx, packed, "shipping", ship, shard.Drain()))
	w.send(packed, "a", "milk")

	// A mapping, rules of time, fine prices, a late tick, a rule with an owner, and a stream of its alerts.
	coins, ops := w.open("coins", shard.WithShards(1))
	w.must(ops.Retain(ctx, forGood))
	rule := ticker.NewRule("PEPE", ticker.Crosses, ticker.Int(1))
	rule.ID, rule.Owner, rule.Cooldown = "moon", "ana", ticker.Cooldown(time.Minute)
	editor := live.NewEditor(coins, "evaluators")
	_, err := editor.Put(ctx, []ticker.Rule{rule})
	w.must(errors.Join(err, editor.Close(ctx)))
	w.coins("pepe,2025-02-21T02:00:00Z,0.00000000000012345,1\npepe,2025-02-21T03:00:00Z,2,2\npepe,2025-02-21T02:00:30Z,0.5,4")
	w.evaluateCoins(coins, live.Config{
		Mapping: live.Mapping{Fields: new("symbol=coin"), SymbolCase: new("upper")},
		Time:    live.TimeRules{CloseAfter: new(ticker.MinCloseAfter)},
	})
	w.coins("pepe,2025-02-21T03:00:10Z,0.5,8\npepe,2025-02-22T02:00:00Z,3,16")
}

func (w world) secondHalfOfFormat2() {
	ctx := w.Context()
	packed, _ := w.open("packed", shard.MustExist())
	w.must(shard.Consume(ctx, packed, "shipping", ship, shard.Drain()))
	parcels, _ := w.open("parcels", shard.MustExist())
	w.must(shard.Consume(ctx, parcels, "billing", bill(false), shard.Drain()))
	w.want("parcels", w.bills(parcels), map[string]string{"depot": "tea false;milk true;"})

	coins, _ := w.open("coins", shard.MustExist())
	w.evaluateCoins(coins, live.Config{})
	candles, err := live.Candles(ctx, coins, "evaluators", "PEPE", ticker.CandleQuery{Length: ticker.Interval(24 * 60).Length()})
	w.must(err)
	var days []string
	for _, c := range candles {
		days = append(days, fmt.Sprint(c.Open, c.Close, c.Ticks), c.Volume)
	}
	w.want("days", days, []string{"0.00000000000012345 0.5 4", "15", "3 3 1", "16"})
	rules, _, err := live.OwnedRules(ctx, coins, "evaluators", "ana", live.Cursor{}, 10)
	w.must(err)
	w.want("ana's rules", len(rules), 1)
	var prices []any // the crossing of 03:00:10 falls in the cooldown
	for _, entry := range w.rdb.XRange(ctx, "coin-alerts", "-", "+").Val() {
		prices = append(prices, entry.Values["owner"], entry.Values["price"])
	}
	w.want("ana's alerts", prices, []any{"ana", "2", "ana", "3"})
}
