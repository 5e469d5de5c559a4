package bench

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/rows"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/ticker/sim"
)

func tiny() Config {
	return Config{Symbols: 20, Shards: 2, Members: 2, Runs: 1, Time: time.Millisecond, Ticks: 100}
}

// Measure paces only the rows that it finds fast enough, which a test cannot count on.
func TestEveryRowTimesEachTickToItsCommit(t *testing.T) {
	t.Parallel()
	tape, err := harness.NewTape(sim.Config{Symbols: 20})
	if err != nil {
		t.Fatal(err)
	}
	const roundTrip = time.Millisecond
	rdb := redistest.Client(t, redistest.Addr(t))
	rig := harness.Rig{Setting: harness.Setting{Shards: 2, Members: 2, RoundTrip: roundTrip}, Redis: rdb, Tape: tape}
	for _, row := range ownRows {
		s, err := rig.Run(t.Context(), row, harness.Load{Ticks: 50, Pace: 5000})
		if err != nil {
			t.Fatal(err)
		}
		if s.Latency.P50 < roundTrip {
			t.Errorf("%s: half of its ticks took %v, less than one round trip", row.Name, s.Latency.P50)
		}
	}
}

func TestEveryRowTrimsWhatItHasCommitted(t *testing.T) {
	t.Parallel()
	tape, err := harness.NewTape(sim.Config{Symbols: 20})
	if err != nil {
		t.Fatal(err)
	}
	tape.Lap = 50 // each lap is sent by itself, and closes candles
	rdb := redistest.Client(t, redistest.Process(t).Addr)
	entries := func(ctx context.Context) (n int64) {
		for _, key := range rdb.Keys(ctx, "*").Val() {
			n += rdb.XLen(ctx, key).Val() // 0 for another type
		}
		return n
	}
	rig := harness.Rig{Setting: harness.Setting{Shards: 1, Members: 1}, Redis: rdb, Tape: tape}
	for _, row := range ownRows {
		open := row.Open
		row.Open = func(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
			p, err := open(ctx, r)
			remove := p.Delete
			p.Delete = func(ctx context.Context) error {
				// A stream may keep the entry that was read last. A router stores its cursor after
				// its frames, so it may be stopped with any number of plain entries still to keep.
				before, err := entries(ctx), p.Trim(ctx)
				if after := entries(ctx); after > 1 && !strings.HasPrefix(row.Name, "router") || after == before {
					t.Errorf("%s has kept %d entries of %d", row.Name, after, before)
				}
				return errors.Join(err, remove(ctx))
			}
			return p, err
		}
		if _, err := rig.Run(t.Context(), row, harness.Load{Ticks: 100}); err != nil {
			t.Error(err)
		}
	}
}

func TestEverySweepHasAResultForEachPoint(t *testing.T) {
	t.Parallel()
	c := tiny()
	c.Sweeps, c.Rows = SweepNames(), []string{rows.Tuned}
	report, err := Measure(t.Context(), redistest.Client(t, redistest.Process(t).Addr), c)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range sweeps {
		if got := report.resultsOf(s.name); len(got) != len(s.points) || got[0].Rate.Median <= 0 {
			t.Errorf("the sweep %s has %d points, and the results %+v", s.name, len(s.points), got)
		}
	}
}

func TestOnACluster(t *testing.T) {
	t.Parallel()
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: redistest.NewCluster(t).Addrs()})
	defer rdb.Close()
	c := tiny()
	c.Rows = []string{rows.Tuned, rows.Competing, rows.Frames, rows.PackedRedis}
	report, err := Measure(t.Context(), rdb, c)
	if err != nil {
		t.Fatal(err)
	}
	if size, err := rdb.DBSize(t.Context()).Result(); report.Environment.Masters < 2 || size != 0 || err != nil {
		t.Errorf("saw %d masters and left %d keys (%v)", report.Environment.Masters, size, err)
	}
}

func TestAServersMemoryLimitIsRespected(t *testing.T) {
	m := &meter{Config: Defaults()}
	if err := m.prepare(harness.Server{Room: 8 << 20}); err != nil || m.Ticks*mostBytesATick > 4<<20 {
		t.Errorf("with 8 MiB left, runs have up to %d ticks (%v)", m.Ticks, err)
	}
	if err := m.prepare(harness.Server{Room: 1000}); err == nil {
		t.Error("a full server was accepted")
	}
}

func madeUpReport() *Report {
	rate := func(flowing, draining float64) Speed {
		return Speed{Rate: Spread{flowing, 0.9 * flowing, 1.1 * flowing}, Drain: Spread{draining, draining, draining}, RedisNanos: 31, BytesWaiting: 20, BytesKept: 25}
	}
	results := []Result{{Name: rows.Tuned, Speed: rate(250_400, 500_000)}, {Name: rows.Unframed, Speed: rate(50_000, 400_000)}, {Name: rows.Frames, Speed: rate(5e6, 8e6)}}
	return &Report{Environment: Environment{Server: "<script>\x1b[2J"}, Results: results, Ratios: ratiosOf(results)}
}

func TestTheTextHasRatios(t *testing.T) {
	var out strings.Builder
	if err := madeUpReport().WriteText(&out); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		`Server: <script>\x1b[2J`,
		"tuned 250,000 ±10% 500,000 ±0%",
		"frames / tuned with publishing against a tuned consumer group 20.0",
		"unframed / tuned draining what ownership gives, or costs, without frames 0.800",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}

func TestSavedReports(t *testing.T) {
	save := func(name string) []byte {
		path := filepath.Join(t.TempDir(), name)
		if err := madeUpReport().Save(path); err != nil {
			t.Fatal(err)
		}
		saved, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return saved
	}
	if page := string(save("r.html")); strings.Contains(page, "<script") || !strings.Contains(page, "<svg") {
		t.Errorf("the page has a script or no chart:\n%s", page)
	}
	var chart struct {
		Bars []struct {
			Width int `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	if err := xml.Unmarshal(save("r.svg"), &chart); err != nil || len(chart.Bars) != 3 || chart.Bars[2].Width/chart.Bars[0].Width != 20 {
		t.Errorf("got the bars %v (%v), want three, the last 20 times the first", chart.Bars, err)
	}
}
