package live

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

// The vendor's own running VWAP is a check that shares no code with ours.
func TestVWAPAgreesWithTheVendors(t *testing.T) {
	path := vendorFile(t, "us_open_2005.csv")
	ctx, topic := t.Context(), newTopic(t, redistest.Addr(t))
	pub := NewPublisher(topic)
	eachTick(t, path, "", func(tick *ticker.Tick) { must(t, pub.EnqueueTick(ctx, tick)) })
	must(t, pub.Close(ctx))
	must(t, Evaluate(ctx, topic, group, Config{Time: prompt}, shard.Drain()))
	quotes, err := Quotes(ctx, topic, group)
	must(t, err)

	theirs := map[string]string{}
	eachTick(t, path, "price=vendor_vwap", func(tick *ticker.Tick) { theirs[tick.Symbol] = tick.Price.String() })
	var apart []string
	for _, q := range quotes {
		if math.Abs(float(t, *q.VWAP)-float(t, theirs[q.Symbol])) > 0.0001 {
			apart = append(apart, q.Symbol)
		}
	}
	// For these three, the vendor's figure does not follow from the file's trades.
	if want := []string{"HPQ", "PFE", "WYE"}; len(quotes) != 1583 || !slices.Equal(apart, want) {
		t.Errorf("of %d symbols, %v differ; want %v of 1583", len(quotes), apart, want)
	}
}

// vendorFile returns the path of one, and skips the test if their folder is not named.
func vendorFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("TICKLANE_TEST_DATA")
	if dir == "" {
		redistest.Skip(t, "TICKLANE_TEST_DATA")
	}
	return filepath.Join(dir, name)
}

func eachTick(t *testing.T, path, fields string, visit func(*ticker.Tick)) {
	t.Helper()
	spec, err := mapping.Flags{Fields: fields}.Parse()
	must(t, err)
	file, err := tickfile.Open(t.Context(), []string{path}, tickfile.Options{Mapping: spec})
	must(t, err)
	defer file.Close()
	for tick := new(ticker.Tick); ; visit(tick) {
		err := file.Next(tick)
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
	}
}
