//go:build unix

package library_test

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/shard/monitor"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/sim"
)

func get(h http.Handler, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer
}

func TestAGoMemberHasTheMetricsAndProbes(t *testing.T) {
	t.Parallel()
	rdb := redistest.Client(t, redistest.Addr(t))
	probes, watched := monitor.Member(rdb, "orders", "billing")
	if alive, ready := get(probes, "/healthz").Code, get(probes, "/readyz").Code; alive != 200 || ready != 503 {
		t.Errorf("before there is a topic, the probes answer %d and %d", alive, ready)
	}
	topic, err := shard.Open(t.Context(), rdb, "orders")
	if err = cmp.Or(err, rdb.Do(t.Context(), "XADD", "orders", "*", "key", "k").Err()); err == nil {
		err = shard.Consume(t.Context(), topic, "billing", func(context.Context, *shard.Record, *struct{}) error { return nil }, watched, shard.Drain())
	}
	if ready := get(probes, "/readyz"); err != nil || ready.Code != 200 {
		t.Fatal(err, ready.Body)
	}
	for _, want := range []string{`ticklane_handled_total{group="billing",topic="orders"} 1`, `ticklane_lag_records{group="billing",topic="orders"} 0`} {
		if got := get(probes, "/metrics").Body.String(); !strings.Contains(got, want) {
			t.Errorf("found no %s in:\n%s", want, got)
		}
	}
}

// BenchmarkCostOfMetrics drains the same ticks in pairs of runs: one bare, and one with
// metrics that are scraped soon after its start and then every second. It reports
// the geometric mean of the pairs' ratios of throughput.
func BenchmarkCostOfMetrics(b *testing.B) {
	const ticks, firstScrape = 2_000_000, 100 * time.Millisecond
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx, rdb := b.Context(), redistest.Client(b, redistest.RealAddr(b))
	topic, err := shard.Open(ctx, rdb, "bench")
	must(err)
	ops, err := control.Open(ctx, rdb, "bench")
	must(err)
	market, err := sim.New(sim.Config{Seed: 1})
	must(err)
	pub, tick := live.NewPublisher(topic), new(ticker.Tick)
	for range ticks {
		market.Next(tick)
		must(pub.EnqueueTick(ctx, tick))
	}
	must(pub.Close(ctx))

	drain := func(opts ...shard.Option) (rate float64) {
		runtime.GC()
		start := time.Now()
		must(live.Evaluate(ctx, topic, "g", live.Config{}, append(opts, shard.Drain())...))
		rate = ticks / time.Since(start).Seconds()
		must(ops.DeleteGroup(ctx, "g"))
		return rate
	}
	watched := func() float64 {
		m, option := monitor.Member(rdb, "bench", "g")
		var scraper sync.WaitGroup
		defer scraper.Wait()
		done := make(chan struct{})
		defer close(done)
		scraper.Go(func() {
			for wait := firstScrape; ; wait = time.Second {
				select {
				case <-time.After(wait):
					get(m, "/metrics")
				case <-done:
					return
				}
			}
		})
		rate := drain(option)
		if !strings.Contains(get(m, "/metrics").Body.String(), `ticklane_handled_total{group="g",topic="bench"} 2e+06`) {
			b.Fatal("the metrics missed some ticks")
		}
		return rate
	}

	var pairs, bare, sum, squares float64
	for b.Loop() {
		var with, without float64
		if int(pairs)%2 == 0 {
			with, without = watched(), drain()
		} else {
			without, with = drain(), watched()
		}
		x := math.Log(with / without)
		pairs, bare, sum, squares = pairs+1, bare+without, sum+x, squares+x*x
	}
	b.ReportMetric(bare/pairs, "bare-ticks/s")
	b.ReportMetric(math.Exp(sum/pairs), "ratio")
	b.ReportMetric(math.Sqrt((squares-sum*sum/pairs)/(pairs-1)/pairs), "ratio-stderr")
}
