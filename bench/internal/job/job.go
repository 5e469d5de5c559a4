// Package job turns a row, a setting and a load into one sample: it warms the
// row up, and sizes the run. A job can be sent to another process, which then
// inherits no heap and may be a build of the last release.
package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/ticker/sim"
)

const (
	// lap is about one trading day of the simulator's.
	lap = 1_000_000
	// longestSteady is the most time over which latency is taken. The run has settling more, which does not count.
	longestSteady, settling = 5 * time.Second, time.Second / 2
)

// A Job is one measurement of a row.
type Job struct {
	Row string
	harness.Setting
	// Load has the most ticks of the run, and the least time of a flood or a drain.
	Load harness.Load
	Seed uint64
	// Masters is how many servers to start, for whoever gives the job private ones.
	Masters int
	// Warm leaves out the warm-up.
	Warm bool
	// EarlierTicks, unless it is 0, are those of an earlier run of the same job. A drain starts from them.
	EarlierTicks int
}

// A Worker runs jobs on one Redis, one at a time.
type Worker struct {
	Redis redis.UniversalClient
	Rows  []harness.Row

	tapes map[tapeKey]*harness.Tape
}

type tapeKey struct {
	symbols int
	seed    uint64
}

// FindRow returns the row of this name.
func FindRow(rows []harness.Row, name string) (harness.Row, error) {
	i := slices.IndexFunc(rows, func(r harness.Row) bool { return r.Name == name })
	if i < 0 {
		return harness.Row{}, fmt.Errorf("there is no row %q", name)
	}
	return rows[i], nil
}

// Run warms a row up, and measures it.
func (w *Worker) Run(ctx context.Context, j Job) (harness.Sample, error) {
	row, err := FindRow(w.Rows, j.Row)
	if err != nil {
		return harness.Sample{}, err
	}
	tape, err := w.tape(tapeKey{j.Symbols, j.Seed})
	if err != nil {
		return harness.Sample{}, err
	}
	rig := harness.Rig{Setting: j.Setting, Redis: w.Redis, Tape: tape}
	return j.measure(func(load harness.Load) (harness.Sample, error) { return rig.Run(ctx, row, load) })
}

func (w *Worker) tape(key tapeKey) (*harness.Tape, error) {
	if tape, recorded := w.tapes[key]; recorded {
		return tape, nil
	}
	tape, err := harness.NewTape(sim.Config{Symbols: key.symbols, Seed: key.seed})
	if err != nil {
		return nil, err
	}
	tape.Lap = lap
	if w.tapes == nil {
		w.tapes = map[tapeKey]*harness.Tape{}
	}
	w.tapes[key] = tape
	return tape, nil
}

type runFunc = func(harness.Load) (harness.Sample, error)

func (j Job) measure(run runFunc) (harness.Sample, error) {
	if !j.Warm {
		// The warm-up is short enough to have its candles checked.
		if _, err := run(j.backlog(j.guessTicks(100 * time.Millisecond))); err != nil {
			return harness.Sample{}, err
		}
	}
	switch {
	case j.Load.Backlog:
		return j.drain(run)
	case j.Load.Pace > 0:
		length := min(j.Load.Time, longestSteady) + settling
		ticks := int(length.Seconds() * float64(j.Load.Pace))
		return run(harness.Load{Ticks: min(max(ticks, 1), j.Load.Ticks), Pace: j.Load.Pace, Trim: j.Load.Trim})
	}
	return run(j.Load)
}

// guessTicks returns how many a row may take in this time, while nothing is known of its speed.
func (j Job) guessTicks(d time.Duration) int {
	rate := 50_000.0
	if j.Delay > 0 || j.RoundTrip > 0 {
		rate = 500
	}
	return max(1, int(rate*d.Seconds()))
}

func (j Job) backlog(ticks int) harness.Load {
	return harness.Load{Ticks: min(ticks, j.Load.Ticks), Backlog: true, Trim: j.Load.Trim}
}

// drain tries ever larger backlogs, until one has taken the job's time. It aims at a little more,
// once a backlog has taken a tenth of that and so has shown the rate.
func (j Job) drain(run runFunc) (harness.Sample, error) {
	const margin, mostGrowth = 1.25, 30
	ticks := max(j.EarlierTicks, j.guessTicks(min(j.Load.Time, time.Second/2)))
	for {
		s, err := run(j.backlog(ticks))
		if err != nil || s.Elapsed >= j.Load.Time || s.Ticks == j.Load.Ticks {
			return s, err
		}
		aim := margin * j.Load.Time.Seconds()
		if s.Elapsed < j.Load.Time/10 {
			aim /= 8
		}
		growth := min(max(aim/s.Elapsed.Seconds(), margin), mostGrowth)
		ticks = int(growth*float64(s.Ticks)) + 1
	}
}
