package main

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
)

// madeUp takes 10 s, in which the release does half as much, at twice the latency.
func madeUp(_ context.Context, s step, _ time.Duration) (o job.Outcome, _ error) {
	time.Sleep(10 * time.Second)
	o.Sample = harness.Sample{Ticks: 20e6, Elapsed: 10 * time.Second, RedisCPU: 4 * time.Second, MasterCPU: []time.Duration{2e9, 1e9, 1e9}}
	if s.pace() > 0 {
		o.Latency = harness.Latency{P50: time.Millisecond, P99: 3 * time.Millisecond}
	}
	if s.release {
		o.Ticks, o.Latency.P99 = o.Ticks/2, 2*o.Latency.P99
	}
	return o, nil
}

func runMadeUp(t *testing.T, s schedule, groups []group, r *results) (err error) {
	synctest.Test(t, func(t *testing.T) { err = s.run(t.Context(), slices.Clone(groups), r, func() error { return nil }) })
	return err
}

func TestRepeatsStayWithinTheTimeAndReplaceOldResults(t *testing.T) {
	r := newResults(0)
	r.Samples["frames/rate"], r.Samples["kept"] = make([]harness.Sample, 7), make([]harness.Sample, 1)
	// Five steps run once, in 50 s, and two of them again by 70 s. A third time would end at 90 s.
	err := runMadeUp(t, schedule{within: 85 * time.Second, runs: 3, measure: madeUp}, matching(regexp.MustCompile("^frames/(rate|drain)")), r)
	for name, want := range map[string]int{"frames/rate": 2, "frames/rate/release": 2, "frames/drain": 1, "tuned/rate": 0, "kept": 1} {
		if got := len(r.Samples[name]); got != want || err != nil {
			t.Errorf("%s has %d runs (%v), want %d", name, got, err, want)
		}
	}
}

func TestAFailedStepHasNoFigureAndStopsNoOther(t *testing.T) {
	r := newResults(0)
	r.Samples["frames/rate"] = make([]harness.Sample, 1)
	err := runMadeUp(t, schedule{runs: 1, measure: func(ctx context.Context, s step, d time.Duration) (job.Outcome, error) {
		if s.String() == "frames/rate" {
			return job.Outcome{}, harness.ErrWrong
		}
		return madeUp(ctx, s, d)
	}}, plan, r)
	if !errors.Is(err, harness.ErrWrong) || len(r.Samples["frames/rate"]) > 0 || len(r.Samples) != len(planned())-1 {
		t.Errorf("got %v, and results of %d steps", err, len(r.Samples))
	}
}

func TestThePageIsMadeFromTheSavedResults(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder, measured, loaded := t.TempDir(), newResults(0), newResults(0)
	read := func(folder, name string) []byte {
		text, err := os.ReadFile(filepath.Join(folder, name))
		must(err)
		return text
	}
	must(runMadeUp(t, schedule{runs: 1, measure: madeUp}, plan, measured))
	must(measured.save(filepath.Join(folder, "results.json")))
	must(loaded.load(filepath.Join(folder, "results.json")))
	must(os.WriteFile(filepath.Join(folder, "performance.md"), read("../../../docs", "performance.md"), 0o666))
	must(loaded.writeDocs(folder))

	page := string(read(folder, "performance.md"))
	for _, want := range []string{
		"| 2,000,000 (2.00) | 1 | 2,000,000 (2.00) |",
		"| `frames`, 256 shards | 100,000 | 1.00 (1.00) | 3.00 (0.50) | 40.0 (1.00) |",
		"| `packed-jetstream` | 5,000 | 1.00 | 3.00 | - |",
		"| `competing` to `tuned-text` | Drain rate | 1.00 |",
		"| 3 | 2,000,000 | 100, 50.0, 50.0 |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in:\n%s", want, page)
		}
	}
	if must(loaded.writeDocs(folder)); string(read(folder, "performance.md")) != page {
		t.Error("writing it again has changed the page")
	}
	var chart struct {
		Curves []struct{} `xml:"polyline"`
	}
	if must(xml.Unmarshal(read(folder, "latency.svg"), &chart)); len(chart.Curves) != 7 {
		t.Errorf("the chart has %d curves, want 7", len(chart.Curves))
	}
}
