package format_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

func TestTheVectorInTheDocsIsWhatIsStored(t *testing.T) {
	w := newWorld(t)
	topic, _ := w.open("market-updates", shard.WithShards(16))
	price, err := ticker.ParseDecimal("9875.5")
	w.must(err)
	tick := ticker.Tick{Symbol: "BBCA", Time: 1740103201e9, HasTime: true, Price: price, Size: ticker.Int(100)}
	w.trade(topic, []ticker.Tick{tick})

	tags := strings.Fields(w.rdb.HGet(w.Context(), "ticklane:{dj6}:market-updates:meta", "tags:1").Val())
	w.want("tags", len(tags), 16)
	log := fmt.Sprintf("ticklane:{%s}:market-updates:1.%d:log", tags[topic.ShardOf("BBCA")], topic.ShardOf("BBCA"))
	entries := w.rdb.XRange(w.Context(), log, "-", "+").Val()
	w.want("entries", len(entries), 1)
	frame := fmt.Sprint(entries[0].Values["f"])
	docs, err := os.ReadFile("../../docs/format.md")
	w.must(err)
	for _, text := range []string{
		fmt.Sprintf("0x%016x", xxhash.Sum64String("BBCA")), log, entries[0].ID, fmt.Sprint(entries[0].Values["h"]),
		fmt.Sprintf("% x", tick.AppendValue(nil)), fmt.Sprintf("% x", frame), fmt.Sprintf("%x", frame[1:9]),
	} {
		if !strings.Contains(string(docs), "`"+text+"`") {
			t.Errorf("docs/format.md lacks `%s`", text)
		}
	}
}

func TestFormat1GetsOnlyWhatTheReleaseReads(t *testing.T) {
	w := newWorld(t)
	w.restore(format1)
	topic, ops := w.open("market")
	tiny, _ := ticker.ParseDecimal("4e-13")
	small, _ := ticker.ParseDecimal("1.6e-12")
	needFormat2 := map[string]func() error{
		"a tiny price": func() error { return w.publish(topic, ticker.Tick{Symbol: "DUST", Price: tiny}) },
		"a total": func() error {
			return w.publish(topic, ticker.Tick{Symbol: "SUM", Size: ticker.Int(1), SizeIsTotal: true})
		},
		"a mapping": func() error {
			return live.Evaluate(w.Context(), topic, "new", live.Config{Mapping: live.Mapping{Where: new("price>0"), Replace: true}}, shard.Drain())
		},
	}
	for what, try := range needFormat2 {
		w.want(what, errors.Is(try(), shard.ErrOldFormat), true)
	}
	w.must(w.publish(topic, ticker.Tick{Symbol: "SMALL", Price: small}))
	_, err := ops.Upgrade(w.Context())
	w.must(err)
	topic, _ = w.open("market")
	for _, what := range []string{"a tiny price", "a total", "a mapping"} {
		w.must(needFormat2[what]())
	}
	quotes, err := live.Quotes(w.Context(), topic, "new", "DUST", "SMALL")
	w.must(err)
	w.want("the prices", fmt.Sprint(quotes[0].Last, quotes[1].Last), "0.0000000000004 0.000000000002")
}

func (w world) publish(topic *shard.Topic, t ticker.Tick) error {
	pub := live.NewPublisher(topic)
	return errors.Join(pub.EnqueueTick(w.Context(), &t), pub.Close(w.Context()))
}
