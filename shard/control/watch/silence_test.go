package watch

import (
	"context"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

func TestSilenceIsScrapedWithNoMember(t *testing.T) {
	ctx, rdb := t.Context(), redistest.Client(t, redistest.Addr(t))
	add := func(id string) {
		must(t, rdb.XAdd(ctx, &redis.XAddArgs{Stream: "t", ID: id, Values: []string{"key", "a", "value", "1"}}).Err())
	}
	add(strconv.FormatInt(time.Now().Add(-time.Hour).UnixMilli(), 10) + "-0")
	topic, err := shard.Open(ctx, rdb, "t", shard.WithShards(1))
	must(t, err)
	must(t, shard.Consume(ctx, topic, "g", func(context.Context, *shard.Record, *int) error { return nil }, shard.Drain()))
	m := New("t", "g", func(ctx context.Context) (*control.Admin, error) { return control.Open(ctx, rdb, "t") })
	want := func(seconds string) {
		t.Helper()
		if got := scrape(m); !regexp.MustCompile(`(?m)^ticklane_silence_seconds\{group="g",topic="t"\} ` + seconds + `(\.|$)`).MatchString(got) {
			t.Errorf("found no silence of %s s in:\n%s", seconds, got)
		}
	}
	want(`36\d\d`)
	add("*")
	want(`\d`)
}
