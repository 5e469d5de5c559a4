// Package job is one measurement in a process of its own. A job therefore
// inherits no heap, and can be given to the build of another commit.
package job

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/ticker/sim"
)

const (
	// lap is about one trading day of the simulator's.
	lap = 1_000_000
	// warmUp is short enough to have its candles checked.
	warmUp = 5000
)

// A Job is one run of a row, with trimming.
type Job struct {
	Row string
	// Redis has the address of a server, or those of a Cluster.
	Redis []string
	harness.Setting
	// Time is the least that the run takes.
	Time time.Duration
	// Rate and Backlog are those of a [harness.Load].
	Rate    int
	Backlog bool
}

// An Outcome is a job's figures, and the versions of what it has run.
type Outcome struct {
	harness.Sample
	Versions []string
}

// Serve reads a Job as JSON from standard input and prints its Outcome, or exits with an error.
func Serve(rows []harness.Row) {
	if err := serve(rows); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(rows []harness.Row) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var j Job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	i := slices.IndexFunc(rows, func(r harness.Row) bool { return r.Name == j.Row })
	if i < 0 {
		return fmt.Errorf("there is no row %q", j.Row)
	}
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: j.Redis})
	defer rdb.Close()
	server, err := harness.Describe(ctx, rdb)
	if err != nil {
		return err
	}
	s, err := j.run(ctx, rdb, rows[i])
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(Outcome{s, append(harness.Versions(), server.Software)})
}

// run warms a row up, and measures it.
func (j Job) run(ctx context.Context, rdb redis.UniversalClient, row harness.Row) (s harness.Sample, err error) {
	rig := harness.Rig{Setting: j.Setting, Redis: rdb}
	if rig.Tape, err = harness.NewTape(sim.Config{Symbols: j.Symbols, Seed: 1}); err != nil {
		return s, err
	}
	rig.Tape.Lap = lap
	run := func(load harness.Load) (harness.Sample, error) {
		load.Trim = true
		return rig.Run(ctx, row, load)
	}
	switch s, err = run(harness.Load{Ticks: warmUp, Backlog: true}); {
	case err != nil:
		return s, err
	case j.Backlog:
		return j.drain(s, run)
	case j.Rate > 0:
		return run(harness.Load{Ticks: int(j.Time.Seconds() * float64(j.Rate)), Pace: j.Rate})
	}
	return run(harness.Load{Ticks: math.MaxInt32, Time: j.Time})
}

// drain tries ever larger backlogs, until one has taken the job's time. It aims at a little more,
// once a backlog has taken a tenth of that and so has shown the rate.
func (j Job) drain(last harness.Sample, run func(harness.Load) (harness.Sample, error)) (_ harness.Sample, err error) {
	const margin, mostGrowth = 1.25, 30
	for again := true; again && err == nil; again = last.Elapsed < j.Time {
		aim := margin * j.Time.Seconds()
		if last.Elapsed < j.Time/10 {
			aim /= 8
		}
		growth := min(max(aim/last.Elapsed.Seconds(), margin), mostGrowth)
		last, err = run(harness.Load{Ticks: int(growth * float64(last.Ticks)), Backlog: true})
	}
	return last, err
}
