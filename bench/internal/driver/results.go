package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
)

// results are the raw figures, from which the tables and charts are made.
type results struct {
	CPU      string
	Cores    int
	Versions []string
	Time     time.Duration
	// Samples are those of each run, by the name of its step.
	Samples map[string][]harness.Sample
}

func newResults(each time.Duration) *results {
	return &results{CPU: harness.CPU(), Cores: runtime.GOMAXPROCS(0), Time: each, Samples: map[string][]harness.Sample{}}
}

func (r *results) add(s step, o job.Outcome) {
	r.Samples[s.String()] = append(r.Samples[s.String()], o.Sample)
	for _, version := range o.Versions {
		if !s.release && !strings.HasPrefix(version, "ticklane") && !strings.HasPrefix(version, "watermill") && !slices.Contains(r.Versions, version) {
			r.Versions = append(r.Versions, version)
		}
	}
}

func (r *results) load(path string) error {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, r)
	}
	if err != nil {
		return fmt.Errorf("read the results of a whole run: %w", err)
	}
	return nil
}

func (r *results) save(path string) error {
	text, _ := json.MarshalIndent(r, "", " ") // they always encode
	return os.WriteFile(path, append(text, '\n'), 0o666)
}

// A figure is one number of a sample.
type figure struct {
	name string
	of   func(harness.Sample) float64
}

var (
	rate       = figure{"ticks a second", harness.Sample.Rate}
	redisNanos = figure{"Redis ns a tick", func(s harness.Sample) float64 { return float64(s.RedisCPU) / float64(s.Ticks) }}
	p50        = figure{"p50, ms", func(s harness.Sample) float64 { return 1000 * s.Latency.P50.Seconds() }}
	p99        = figure{"p99, ms", func(s harness.Sample) float64 { return 1000 * s.Latency.P99.Seconds() }}
	redisBusy  = figure{"Redis busy, %", func(s harness.Sample) float64 { return 100 * float64(s.RedisCPU) / float64(s.Elapsed) }}
)

// spread returns the least, the median and the most of a step's runs, or zeros if it has none.
func (r *results) spread(s step, f figure) (least, median, most float64) {
	var xs []float64
	for _, sample := range r.Samples[s.String()] {
		xs = append(xs, f.of(sample))
	}
	n := len(xs)
	if n == 0 {
		return 0, 0, 0
	}
	slices.Sort(xs)
	return xs[0], (xs[(n-1)/2] + xs[n/2]) / 2, xs[n-1]
}

func (r *results) median(s step, f figure) float64 {
	_, median, _ := r.spread(s, f)
	return median
}
