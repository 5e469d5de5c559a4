package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

func atRates(step Step, rates ...float64) Result {
	result := Result{Step: step}
	for _, rate := range rates {
		result.Runs = append(result.Runs, harness.Sample{Ticks: 20e6, Rate: rate})
	}
	return result
}

func withP99(step Step, p99, redisCPU time.Duration) Result {
	latency := harness.Latency{P50: time.Millisecond, P99: p99}
	s := harness.Sample{Ticks: 1, Elapsed: 10 * time.Second, Latency: harness.Latency{P99: 100 * time.Millisecond}, ToAlert: latency, Redis: harness.RedisCosts{CPU: redisCPU}}
	return Result{step, []harness.Sample{s}}
}

func TestTheTextHasMediansAndRatios(t *testing.T) {
	manyShards := Step{Row: rows.Frames, Load: Middle, Variant: "shards=256"}
	cluster := atRates(Step{Row: rows.Frames, Load: Flood, Variant: "masters=3"}, 2e6)
	cluster.Runs[0].Redis.MasterCPU = []time.Duration{2e9, 1e9, 1e9}
	r := Report{Results: []Result{
		atRates(Step{Row: rows.Tuned, Load: Flood}, 275_000, 250_400, 225_000),
		atRates(Step{Row: rows.Tuned, Load: Drain}, 500_000),
		atRates(Step{Row: rows.Unframed, Load: Drain}, 400_000),
		atRates(Step{Row: rows.Frames, Load: Flood}, 5e6),
		atRates(Step{Row: rows.Frames, Load: Flood, Release: true}, 2.5e6),
		cluster,
		withP99(manyShards, 3*time.Millisecond, 4*time.Second),
		withP99(manyShards.OfRelease(), 6*time.Millisecond, 4*time.Second),
		withP99(Step{Row: rows.PackedJetStream, Load: Low}, 3*time.Millisecond, 0),
	}}
	r.Environment.Software = "redis\x1b[2J"
	var out strings.Builder
	if err := r.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		`Server: redis\x1b[2J`,
		"| tuned | 250,000 | 3, ±10% | 500,000 | 1 |",
		"| frames | 5,000,000 (2.00) | 1 | - | - |",
		"| unframed | - | - | 400,000 | 1 |",
		"| frames, masters=3 | 3 | 2,000,000 | 100, 50.0, 50.0 |",
		"| frames, shards=256 | 100,000 | - | 1.00 (1.00) | 3.00 (0.50) | 100 (1.00) | 40.0 (1.00) |",
		"| packed-jetstream | 5,000 | - | 1.00 | 3.00 | 100 | - |",
		"| frames / tuned | Rate | against a tuned consumer group | 20.0 |",
		"| unframed / tuned | Drain rate | what ownership gives, or costs, without frames | 0.800 |",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
