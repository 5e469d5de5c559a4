// Package harness runs one way of moving ticks, measures it and checks its
// results. A run whose results are wrong yields an error and no figures.
package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrWrong is wrapped by the error of a run whose results fail the check.
var ErrWrong = errors.New("wrong results")

const (
	// patience is how long a run may go without a commit, or take to get ready or clean up.
	patience  = 30 * time.Second
	pollEvery = 5 * time.Millisecond
	trimEvery = time.Second
)

// A Row is one way to get ticks from a publisher to a handler.
type Row struct {
	Name, About string
	// Ordered rows fail if a symbol's ticks are handled out of order.
	Ordered bool
	// Silent rows commit by need, and have no alerts to need it.
	Silent bool
	// Elsewhere rows do not use Redis.
	Elsewhere bool
	// Open creates what a run needs. If it fails, it leaves nothing behind.
	Open func(context.Context, *Run) (Pipe, error)
}

// A Pipe is a row that is ready for one run.
type Pipe struct {
	// Publish stores what [Run.Send] gives it.
	Publish func(context.Context) error
	// Consume is one member, until its context ends. It tells [Run.Committed] of its work.
	Consume func(ctx context.Context, member int) error
	// Ready, if set, reports whether the members have divided the work.
	Ready func(context.Context) (bool, error)
	// Store is set by a row that runs the evaluator. The others call [Run.Handle].
	Store Store
	// Trim drops the ticks that have been committed.
	Trim func(context.Context) error
	// Delete removes all that the run has stored.
	Delete func(context.Context) error
}

// A Setting is the shape of a run, whatever its row and its load.
type Setting struct {
	Symbols, Shards, Members int
	// Delay is how long the handler waits for each tick.
	Delay time.Duration
	// RoundTrip is added to each request to Redis.
	RoundTrip time.Duration
	// Linger is that of ticklane's publishers and members.
	Linger time.Duration
	// Live has ticks stamped with the present, so that few candles close. Those of a paced run always are.
	Live bool
}

// Batch returns how many entries a tuned competing consumer reads at once.
// With a slow handler, a large batch would leave the other members idle.
func (s Setting) Batch() int {
	if s.Delay > 0 {
		return 10
	}
	return 1000
}

// A Load is how ticks are offered. By default the members are running and the
// publisher goes as fast as it can.
type Load struct {
	Ticks int
	// Time, if it is set, ends the publishing before there have been so many.
	Time time.Duration
	// Trim has [Pipe.Trim] called once a second.
	Trim bool
	// Pace holds the publisher to so many ticks a second.
	Pace int
	// Backlog has all ticks published before the clock and the members start.
	Backlog bool
}

// A Sample is the outcome of one run. What was not measured is zero.
type Sample struct {
	Ticks int `json:"ticks"`
	Verdict
	// Elapsed ends with the last commit, and Rate is the ticks a second over that time.
	Elapsed time.Duration `json:"elapsed_ns,omitzero"`
	Rate    float64       `json:"ticks_per_second,omitzero"`
	// Latency ends with a tick's commit, and so is the age of a stored quote. ToAlert is the same for the ticks that fire one.
	Latency   Latency `json:"latency,omitzero"`
	ToAlert   Latency `json:"to_alert,omitzero"`
	ToHandler Latency `json:"to_handler,omitzero"`
	// Allocations are this process's.
	Allocations uint64     `json:"allocations,omitzero"`
	Redis       RedisCosts `json:"redis,omitzero"`
}

// RedisCosts are what a run has taken of Redis.
type RedisCosts struct {
	// CPU is that of all masters while the run was timed. MasterCPU has its parts, the largest first.
	CPU       time.Duration   `json:"cpu_ns"`
	MasterCPU []time.Duration `json:"master_cpu_ns"`
	// Waiting is the memory of a backlog, and Kept that of the ticks and their results at the end.
	Waiting int64 `json:"waiting_bytes,omitzero"`
	Kept    int64 `json:"kept_bytes"`
}

// A Rig runs rows under one setting, one at a time.
type Rig struct {
	Setting
	Redis redis.UniversalClient
	Tape  *Tape
}

// Run runs a row once, and cleans up even if ctx has ended.
func (g Rig) Run(ctx context.Context, row Row, load Load) (s Sample, err error) {
	rdb, err := clone(g.Redis, g.RoundTrip)
	if err != nil {
		return s, err
	}
	defer rdb.Close()
	g.Tape.record(load.Ticks)
	r := newRun(g.Setting, rdb, g.Tape, load)

	// An interruption must not leave half a pipe, which nothing would delete.
	opening, cancel := regardless(ctx)
	defer cancel()
	t := &trial{Run: r, server: g.Redis}
	t.Pipe, err = row.Open(opening, r)
	if err == nil {
		err = t.run(ctx)
		cleaning, cancel := regardless(ctx)
		defer cancel()
		err = errors.Join(err, t.Delete(cleaning))
	}
	if err == nil {
		err = t.sample.refusal(row.Ordered)
	}
	if err == nil && r.Paced() {
		t.sample.Latency, t.sample.ToAlert, err = r.watch.latency(load.Ticks)
	}
	if err == nil && r.Paced() && len(r.handled.timings) > 0 {
		t.sample.ToHandler, _, err = r.handled.latency(load.Ticks)
	}
	if err != nil {
		return s, fmt.Errorf("run %s on %d ticks: %w", row.Name, r.Ticks(), err)
	}
	if row.Silent {
		t.sample.ToAlert = Latency{}
	}
	if row.Elsewhere {
		t.sample.Redis = RedisCosts{}
	}
	return t.sample, nil
}

func regardless(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), patience)
}
