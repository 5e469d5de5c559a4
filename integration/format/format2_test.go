//go:build unix

package format_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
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

func (w world) evaluateCoins(flags string) {
	w.run("coins", "evaluate --drain "+flags)
	w.run("coins", "notify --drain --notifier app --stream coin-alerts")
}

// firstHalfOfFormat2 has the chapters on timers, outboxes and coins.
func (w world) firstHalfOfFormat2() {
	ctx := w.Context()

	// A timer, and an outbox whose marks lie in another topic.
	w.create("parcels", 1)
	packed := w.open("packed", shard.WithShards(1))
	w.send(packed, "a", "tea")
	w.must(shard.Consume(ctx, packed, "shipping", ship, shard.Drain()))
	w.send(packed, "a", "milk")

	// A mapping, rules of time, fine prices, a late tick, a rule with an owner, and a stream of its alerts.
	w.create("coins", 1)
	w.run("coins", "alert add PEPE crosses 1 --id moon --owner ana --cooldown 1m")
	w.coins("pepe,2025-02-21T02:00:00Z,0.00000000000012345,1\npepe,2025-02-21T03:00:00Z,2,2\npepe,2025-02-21T02:00:30Z,0.5,4")
	w.evaluateCoins("--fields symbol=coin --symbol-case upper")
	w.coins("pepe,2025-02-21T03:00:10Z,0.5,8\npepe,2025-02-22T02:00:00Z,3,16")
}

func (w world) secondHalfOfFormat2() {
	ctx := w.Context()
	packed := w.open("packed", shard.MustExist())
	w.must(shard.Consume(ctx, packed, "shipping", ship, shard.Drain()))
	parcels := w.open("parcels", shard.MustExist())
	w.must(shard.Consume(ctx, parcels, "billing", bill(false), shard.Drain()))
	w.want("parcels", w.bills(parcels), map[string]string{"depot": "tea false;milk true;"})

	w.evaluateCoins("")
	days := w.list("coins", "candles PEPE --interval 1d", "open", "close", "ticks", "volume")
	w.want("days", days, []string{"0.00000000000012345 0.5 4 15", "3 3 1 16"})
	w.want("ana's rules", w.list("coins", "alert list --owner ana", "id"), []string{"moon"})
	var prices []any // the crossing of 03:00:10 falls in the cooldown
	for _, entry := range w.rdb.XRange(ctx, "coin-alerts", "-", "+").Val() {
		prices = append(prices, entry.Values["owner"], entry.Values["price"])
	}
	w.want("ana's alerts", prices, []any{"ana", "2", "ana", "3"})
}
