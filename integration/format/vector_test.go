//go:build unix

package format_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func TestTheVectorInTheDocsIsWhatIsStored(t *testing.T) {
	w := newWorld(t)
	w.run("market-updates", "replay --shards 16 "+w.write("tick.csv", "time,symbol,price,size\n2025-02-21T02:00:01Z,BBCA,9875.5,100\n"))

	tags := strings.Fields(w.rdb.HGet(w.Context(), "ticklane:{dj6}:market-updates:meta", "tags:1").Val())
	if len(tags) != 16 {
		t.Fatalf("the tags are %q, want 16", tags)
	}
	hash := xxhash.Sum64String("BBCA")
	shard := (hash >> 32) * 16 >> 32
	log := fmt.Sprintf("ticklane:{%s}:market-updates:1.%d:log", tags[shard], shard)
	entries := w.rdb.XRange(w.Context(), log, "-", "+").Val()
	if len(entries) != 1 {
		t.Fatalf("%s has %d entries, want 1", log, len(entries))
	}
	frame := fmt.Sprint(entries[0].Values["f"])
	_, field, _ := strings.Cut(frame, "BBCA")
	tick := field[1:]

	docs, err := os.ReadFile("../../docs/format.md")
	w.must(err)
	for _, text := range []string{
		fmt.Sprintf("0x%016x", hash), log, entries[0].ID, fmt.Sprint(entries[0].Values["h"]),
		fmt.Sprintf("% x", tick), fmt.Sprintf("% x", frame), fmt.Sprintf("%x", frame[1:9]),
	} {
		if !strings.Contains(string(docs), "`"+text+"`") {
			t.Errorf("docs/format.md lacks `%s`", text)
		}
	}
}
