package bench

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/rows"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/ticker/sim"
)

func tiny() Request {
	return Request{Config: Config{Symbols: 20, Shards: 2, Members: 2, Runs: 1, Time: time.Millisecond, Ticks: 100}}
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
	for _, row := range builtInRows {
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
	for _, row := range builtInRows {
		open := row.Open
		row.Open = func(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
			p, err := open(ctx, r)
			remove := p.Delete
			p.Delete = func(ctx context.Context) error {
				// A stream may keep the entry that was read last. A router stores its cursor after
				// its frames, so it may be stopped with any number of plain entries still to keep.
				before := entries(ctx)
				err := p.Trim(ctx)
				after := entries(ctx)
				if after > 1 && !strings.HasPrefix(row.Name, "router") || after == before {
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

func TestEverySweepHasAResultForEachVariant(t *testing.T) {
	t.Parallel()
	c := tiny()
	c.Sweeps, c.Rows = SweepNames(), []string{rows.Tuned}
	report, err := Measure(t.Context(), redistest.Client(t, redistest.Process(t).Addr), c)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range sweeps {
		for _, variant := range s.variants {
			got := report.find(Step{Row: rows.Tuned, Load: Flood, Variant: variant})
			if got.median(rate) <= 0 {
				t.Errorf("the sweep %s has the result %+v", s.name, got)
			}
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
	var size atomic.Int64
	err = rdb.ForEachMaster(t.Context(), func(ctx context.Context, master *redis.Client) error {
		keys, err := master.Keys(ctx, "*").Result()
		for _, key := range keys {
			if master.TTL(ctx, key).Val() <= 0 { // the others are tombstones
				size.Add(1)
			}
		}
		return err
	})
	if report.Environment.Masters < 2 || size.Load() != 0 || err != nil {
		t.Errorf("saw %d masters and left %d keys (%v)", report.Environment.Masters, size.Load(), err)
	}
}

func TestAServersMemoryLimitIsRespected(t *testing.T) {
	c, err := Defaults().fitTo(harness.Server{Room: 8 << 20})
	if err != nil || c.Ticks*mostBytesATick > 4<<20 {
		t.Errorf("with 8 MiB left, runs have up to %d ticks (%v)", c.Ticks, err)
	}
	if _, err := Defaults().fitTo(harness.Server{Room: 1000}); err == nil {
		t.Error("a full server was accepted")
	}
}

func TestOnlyRowsThatAreFastEnoughGetASteadyLoad(t *testing.T) {
	r := &Report{Results: []Result{atRates(Step{Row: "slow", Load: Flood}, 4000), atRates(Step{Row: "fast", Load: Flood}, 200_000)}}
	want := []Step{{Row: "fast", Load: Low}, {Row: "fast", Load: Middle}}
	if got := latencyPlan(r)[0].Steps; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
