package reader_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

func TestTheMarketFromGo(t *testing.T) {
	const group = "evaluators"
	topic, rdb := open(t, "market-updates")
	ctx := t.Context()

	var rule ticker.Rule
	must(t, json.Unmarshal([]byte(`{"id":"take-profit","symbol":"BBCA","when":"above","price":"9010"}`), &rule))
	editor := live.NewEditor(topic, group)
	_, err := editor.Put(ctx, []ticker.Rule{rule})
	must(t, err)
	must(t, editor.Close(ctx))

	ticks := "time,symbol,price\n2025-02-21T09:00:00Z,BBCA,9000\n2025-02-21T09:01:00Z,BBCA,9025\n"
	must(t, rdb.XAdd(ctx, &redis.XAddArgs{Stream: "market-updates", Values: []string{"ticks", ticks}}).Err())
	must(t, live.Evaluate(ctx, topic, group, live.Config{}, shard.Drain()))

	quotes, err := live.Quotes(ctx, topic, group, "BBCA")
	must(t, err)
	var lines []string
	for _, q := range quotes {
		lines = append(lines, fmt.Sprint(q.Symbol, " ", q.Last, " ", q.Ticks))
	}
	want(t, "the quotes", lines, []string{"BBCA 9025 2"})

	interval, err := ticker.ParseInterval("5m")
	must(t, err)
	candles, err := live.Candles(ctx, topic, group, "BBCA", ticker.CandleQuery{Interval: interval})
	must(t, err)
	lines = nil
	for _, c := range candles {
		lines = append(lines, fmt.Sprint(c.Start.UTC().Format("15:04"), " ", c.Open, " ", c.Close))
	}
	want(t, "the candles", lines, []string{"09:00 9000 9025"})

	lines = nil
	notifier := live.Notifier{Name: "app", Post: func(_ context.Context, _ string, object []byte) error {
		var alert ticker.Alert
		err := json.Unmarshal(object, &alert)
		lines = append(lines, fmt.Sprint(alert.ID, " ", alert.Price))
		return err
	}}
	must(t, notifier.Run(ctx, topic, group, shard.Drain()))
	want(t, "the alerts", lines, []string{"take-profit 9025"})
}
