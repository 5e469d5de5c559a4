package watch

import (
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/sim"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scrape(m *Monitor) string {
	mux, answer := http.NewServeMux(), httptest.NewRecorder()
	m.Route(mux)
	mux.ServeHTTP(answer, httptest.NewRequest("GET", "/metrics", nil))
	return answer.Body.String()
}

func TestAHistogramWeighsItsTimings(t *testing.T) {
	m := New("t\xff", "g", func(context.Context) (*control.Admin, error) { return nil, shard.ErrNotFound })
	h := newHistogram(prometheus.NewDesc("h", "A test.", nil, nil))
	m.registry.MustRegister(h)
	h.observe([]shard.Timing{{Duration: time.Second, Count: 256}, {Duration: 2 * time.Second, Count: 3}, {Duration: time.Hour, Count: 1}})
	got := scrape(m)
	for _, line := range []string{
		`h_bucket{le="0.5"} 0`, `h_bucket{le="1"} 256`, `h_bucket{le="300"} 259`, `h_count 260`, `h_sum 3862`,
		"ticklane_redis_up{group=\"g\",topic=\"t\ufffd\"} 0",
	} {
		if !strings.Contains(got, line+"\n") {
			t.Errorf("found no %s in:\n%s", line, got)
		}
	}
}

// BenchmarkCost drains the same ticks in pairs of runs: one bare, and one with
// metrics that are scraped soon after its start and then every second. It reports
// the geometric mean of the pairs' ratios of throughput.
func BenchmarkCost(b *testing.B) {
	const ticks, firstScrape = 2_000_000, 100 * time.Millisecond
	ctx, rdb := b.Context(), redistest.Client(b, redistest.RealAddr(b))
	topic, err := shard.Open(ctx, rdb, "bench")
	must(b, err)
	ops, err := control.Open(ctx, rdb, "bench")
	must(b, err)
	market, err := sim.New(sim.Config{Seed: 1})
	must(b, err)
	pub, tick := live.NewPublisher(topic), new(ticker.Tick)
	for range ticks {
		market.Next(tick)
		must(b, pub.EnqueueTick(ctx, tick))
	}
	must(b, pub.Close(ctx))

	drain := func(opts ...shard.Option) (rate float64) {
		runtime.GC()
		start := time.Now()
		must(b, live.Evaluate(ctx, topic, "g", live.Config{}, append(opts, shard.Drain())...))
		rate = ticks / time.Since(start).Seconds()
		must(b, ops.DeleteGroup(ctx, "g"))
		return rate
	}
	watched := func() float64 {
		m := New("bench", "g", func(context.Context) (*control.Admin, error) { return ops, nil })
		options := m.Member("tick")
		var scraper sync.WaitGroup
		defer scraper.Wait()
		done := make(chan struct{})
		defer close(done)
		scraper.Go(func() {
			for wait := firstScrape; ; wait = time.Second {
				select {
				case <-time.After(wait):
					scrape(m)
				case <-done:
					return
				}
			}
		})
		rate := drain(options...)
		if !strings.Contains(scrape(m), `ticklane_handled_total{group="g",topic="bench"} 2e+06`) {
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
