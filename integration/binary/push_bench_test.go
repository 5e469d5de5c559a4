//go:build unix

package binary_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A sample is durations that many goroutines add to.
type sample struct {
	mu  sync.Mutex
	all []time.Duration
}

func (s *sample) add(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, d)
}

func (s *sample) take() (sorted []time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sorted, s.all = s.all, nil
	slices.Sort(sorted)
	return sorted
}

func reportRanks(b *testing.B, sorted []time.Duration) {
	b.ReportMetric(0, "ns/op")
	for unit, rank := range map[string]int{"p50-ms": 50, "p95-ms": 95, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(sorted[(len(sorted)*rank+99)/100-1].Seconds()*1000, unit)
	}
}

func (r *rig) get(client *http.Client, url string) io.ReadCloser {
	req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, url, nil)
	r.must(err)
	resp, err := client.Do(req)
	r.must(err)
	if resp.StatusCode != http.StatusOK {
		r.Fatal(resp.Status)
	}
	return resp.Body
}

// subscribeMany has 2,000 clients follow 20 of 1,000 symbols each. One in 50 notes the age of each quote's tick.
func (r *rig) subscribeMany(url string, ages *sample) {
	var symbols []string
	for line := range strings.Lines(r.run("quotes --format csv")) {
		symbol, _, _ := strings.Cut(line, ",")
		symbols = append(symbols, symbol)
	}
	dice := rand.New(rand.NewPCG(1, 2))
	for client := range 2000 {
		query := "/events?of=quotes,candles,alerts"
		for range 20 {
			query += "&symbol=" + symbols[1+dice.IntN(len(symbols)-1)]
		}
		body := r.get(http.DefaultClient, url+query)
		go func() {
			defer body.Close()
			for lines := bufio.NewScanner(body); client%50 == 0 && lines.Scan(); {
				var quote struct{ Time time.Time }
				if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok && json.Unmarshal(data, &quote) == nil && !quote.Time.IsZero() {
					ages.add(time.Since(quote.Time))
				}
			}
			_, _ = io.Copy(io.Discard, body) // until the benchmark ends
		}()
	}
}

// BenchmarkEventClients times from a tick's stamp to its quote at a client, under 100,000 ticks a second.
func BenchmarkEventClients(b *testing.B) {
	r := newRig(b, "")
	r.run("generate --ticks 200000") // so that the next run stamps the present
	r.join("a", "")
	r.AwaitCaughtUp()
	_, url := r.listen("serve")
	ages := new(sample)
	r.subscribeMany(url, ages)
	r.start("generate --rate 100000")
	r.AwaitProgress(400_000)
	for ages.take(); b.Loop(); {
		r.AwaitProgress(1_000_000)
	}
	sorted := ages.take()
	reportRanks(b, sorted)
	b.ReportMetric(float64(50*len(sorted))/b.Elapsed().Seconds(), "quotes/s")
}

// BenchmarkDrainBesideEventClients reports the rate of a drain with those clients, as a share of that without.
func BenchmarkDrainBesideEventClients(b *testing.B) {
	const ticks = 10_000_000
	drain := func(r *rig) time.Duration {
		r.run("generate --ticks", strconv.Itoa(ticks))
		began, member := time.Now(), r.start("evaluate")
		r.AwaitCaughtUp()
		defer member.Stop()
		return time.Since(began)
	}
	alone, watched := newRig(b, ""), newRig(b, "")
	for _, r := range []*rig{alone, watched} {
		r.run("generate --ticks 200000")
		r.run("evaluate --drain")
	}
	_, url := watched.listen("serve")
	watched.subscribeMany(url, new(sample))
	var shares []float64
	for b.Loop() {
		shares = append(shares, drain(alone).Seconds()/drain(watched).Seconds())
	}
	slices.Sort(shares)
	b.ReportMetric(shares[len(shares)/2], "share")
}

// BenchmarkQuotePollers has 50 clients each ask five times a second, about 100,000 symbols that get 20,000 ticks a second.
func BenchmarkQuotePollers(b *testing.B) {
	r := newRig(b, "")
	var ticks strings.Builder
	ticks.WriteString("symbol,price,size\n")
	for i := range 100_000 {
		fmt.Fprintf(&ticks, "S%d,%d,%d\n", i, 1+i%977, 1+i%101)
	}
	replay := r.command("replay -")
	replay.Stdin = strings.NewReader(ticks.String())
	r.must(replay.Run())
	r.join("a", "")
	r.AwaitCaughtUp()
	r.start("generate --rate 20000")
	_, url := r.listen("serve")
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 50}}
	ask := func(query string) {
		body := r.get(client, url+"/quotes?"+query)
		defer body.Close()
		_, err := io.Copy(io.Discard, body)
		r.must(err)
	}
	ask("limit=1")
	redistest.Eventually(b, "the quotes flow", func() bool { return r.Status().Handled > 200_000 })
	queries, times := []string{"limit=100", "prefix=s12&limit=20", "busiest=9", "sort=volume&limit=20", "sort=change&limit=20"}, new(sample)
	for b.Loop() {
		var pollers sync.WaitGroup
		for poller := range 50 {
			pollers.Go(func() {
				<-time.After(rand.N(200 * time.Millisecond))
				for i, pace := 0, time.Tick(200*time.Millisecond); i < 25; i++ {
					began := time.Now()
					ask(queries[(poller+i)%len(queries)])
					times.add(time.Since(began))
					<-pace
				}
			})
		}
		pollers.Wait()
	}
	reportRanks(b, times.take())
}
