//go:build unix

package binary_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/sim"
)

// listen starts a command on a free port.
func (r *rig) listen(line string) (p *fleet.Process, url string) {
	r.Helper()
	p = r.start(line + " --http 0")
	redistest.Eventually(r, "it listens", func() bool {
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(p.Stderr())
		return url != ""
	})
	return p, url
}

// longestWait runs a member until stop, which returns the longest that a record took from reaching Redis to its commit, since the last call of reset.
func (r *rig) longestWait(addr string) (reset func(), stop func() time.Duration) {
	opened, err := shard.Open(r.Context(), redistest.Client(r, addr), topic)
	r.must(err)
	var mu sync.Mutex
	var longest time.Duration
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error)
	go func() {
		ended <- live.Evaluate(ctx, opened, group, live.Config{}, shard.WithName("timed"), shard.OnCommit(func(c shard.Commit) {
			mu.Lock()
			defer mu.Unlock()
			for _, latency := range c.Latencies {
				longest = max(longest, latency.Duration)
			}
		}))
	}()
	r.AwaitShares(16)
	reset = func() {
		mu.Lock()
		defer mu.Unlock()
		longest = 0
	}
	return reset, func() time.Duration {
		cancel()
		r.must(<-ended)
		return longest
	}
}

// BenchmarkLoadRules loads a million rules with IDs, of 200,000 owners, under 20,000 ticks a second.
func BenchmarkLoadRules(b *testing.B) {
	const rules = 1_000_000
	market, err := sim.New(sim.Config{})
	if err != nil {
		b.Fatal(err)
	}
	var lines strings.Builder
	for i, dice, tick := 0, rand.New(rand.NewPCG(1, 2)), new(ticker.Tick); i < rules; i++ {
		market.Next(tick)
		if i%2 == 0 && tick.Symbol == "BBCA" {
			tick.Symbol = "QUIET"
		}
		fmt.Fprintf(&lines, `{"id":"%x","symbol":%q,"when":"above","price":%d,"owner":"user-%d"}`+"\n", dice.Uint64(), tick.Symbol, 1e6+dice.IntN(1e4), dice.IntN(200_000))
	}
	for name, load := range map[string]func(*rig){
		"add": func(r *rig) { r.addRules(lines.String()) },
		"post": func(r *rig) {
			_, url := r.listen("serve --write-token secret")
			req, err := http.NewRequestWithContext(r.Context(), http.MethodPost, url+"/alerts", strings.NewReader(lines.String()))
			r.must(err)
			req.Header.Set("Authorization", "Bearer secret")
			resp, err := http.DefaultClient.Do(req)
			r.must(err)
			if resp.Body.Close() != nil || resp.StatusCode != http.StatusAccepted {
				r.Fatal(resp.Status)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, "")
			reset, stop := r.longestWait(r.addr)
			r.start("generate --rate 20000")
			r.AwaitProgress(20_000)
			for reset(); b.Loop(); {
				load(r)
				r.AwaitProgress(10_000)
			}
			b.ReportMetric(float64(b.N*rules)/b.Elapsed().Seconds(), "rules/s")
			b.ReportMetric(stop().Seconds()*1000, "longest-wait-ms")
		})
	}
}

// BenchmarkCrossesFarAway has 30 rules that keep firing under 20,000 ticks a second of one symbol, with Redis some way off.
func BenchmarkCrossesFarAway(b *testing.B) {
	for _, roundTrip := range []time.Duration{5 * time.Millisecond, 50 * time.Millisecond} {
		b.Run(roundTrip.String(), func(b *testing.B) {
			r := newRig(b, "")
			var rules strings.Builder
			for i := range 30 {
				fmt.Fprintf(&rules, `{"symbol":"BBCA","when":"crosses","price":%d.5,"owner":"user-%[1]d"}`+"\n", 100+i)
			}
			r.addRules(rules.String())
			link := redistest.NewLink(b, r.addr)
			link.Delay(b, roundTrip)
			reset, stop := r.longestWait(link.Addr)
			opened, err := shard.Open(b.Context(), r.rdb, topic)
			r.must(err)
			pub, price, dice := live.NewPublisher(opened), int64(115), rand.New(rand.NewPCG(1, 2))
			fiveSeconds := func() {
				for sent, began, pace := 0, time.Now(), time.Tick(time.Millisecond); sent < 100_000; <-pace {
					for ; sent < int(time.Since(began)/(50*time.Microsecond)); sent++ {
						price = min(max(price+dice.Int64N(3)-1, 100), 130)
						r.must(pub.EnqueueTick(b.Context(), &ticker.Tick{Symbol: "BBCA", Price: ticker.Int(price)}))
					}
				}
			}
			fiveSeconds() // in which the member opens its outputs
			fiveSeconds()
			for reset(); b.Loop(); {
				fiveSeconds()
			}
			r.must(pub.Close(b.Context()))
			b.ReportMetric(float64(r.Status().Lag), "lag-at-the-end")
			r.AwaitCaughtUp()
			b.ReportMetric(stop().Seconds()*1000, "longest-wait-ms")
		})
	}
}
