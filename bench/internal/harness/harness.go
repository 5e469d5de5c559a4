// Package harness runs one way of moving ticks, measures it and checks its
// results. A run whose results are wrong yields an error and no figures.
package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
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
	// Market is set by a row that runs the evaluator. The others call [Run.Handle].
	Market Market
	// Trim drops the ticks that have been committed.
	Trim func(context.Context) error
	// Delete removes all that the run has stored.
	Delete func(context.Context) error
}

// A Setting is what a sweep varies.
type Setting struct {
	Symbols, Shards, Members int
	// Delay is how long the handler waits for each tick.
	Delay time.Duration
	// RoundTrip is added to each request to Redis.
	RoundTrip time.Duration
	// Linger is that of ticklane's publishers and members.
	Linger time.Duration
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
	// Rate paces the publisher, to so many ticks a second.
	Rate int
	// Backlog has all ticks published before the clock and the members start.
	Backlog bool
}

// A Sample is the outcome of one run.
type Sample struct {
	Ticks int
	Verdict
	// Elapsed ends with the last commit.
	Elapsed time.Duration
	Latency Latency
	// RedisCPU is the server's over that time, and Allocations are this process's.
	RedisCPU    time.Duration
	Allocations uint64
	// MasterCPU has the parts of RedisCPU, the largest first.
	MasterCPU []time.Duration
	// Waiting is the Redis memory of a backlog, and Kept that of the ticks and
	// their results at the end, in bytes.
	Waiting, Kept int64
}

// Rate returns the ticks a second.
func (s Sample) Rate() float64 { return float64(s.Ticks) / s.Elapsed.Seconds() }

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
	r := &Run{Setting: g.Setting, Name: "ticklane-bench-" + rand.Text()[:10], Redis: rdb, Tape: g.Tape, load: load, finished: make(chan time.Time, 1)}
	r.ticks.Store(int64(load.Ticks))
	r.tallies = make([]tally, len(g.Tape.symbols))
	if load.Rate > 0 {
		r.watch = newStopwatch(load.Rate, load.Ticks)
	}

	// An interruption must not leave half a pipe, which nothing would delete.
	opening, cancel := regardless(ctx)
	defer cancel()
	t := &trial{Run: r, server: g.Redis}
	if t.Pipe, err = row.Open(opening, r); err == nil {
		err = t.run(ctx)
		cleaning, cancel := regardless(ctx)
		defer cancel()
		err = errors.Join(err, t.Delete(cleaning))
	}
	if err == nil {
		err = t.sample.refusal(row.Ordered)
	}
	if err == nil && r.Paced() {
		t.sample.Latency, err = r.watch.latency(load.Ticks)
	}
	if err != nil {
		return s, fmt.Errorf("run %s on %d ticks: %w", row.Name, r.Ticks(), err)
	}
	return t.sample, nil
}

func regardless(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), patience)
}

// A trial takes a pipe through its run.
type trial struct {
	*Run
	Pipe
	server redis.UniversalClient
	sample Sample
}

func (t *trial) run(ctx context.Context) error {
	empty := settledUsage(ctx, t.server)
	if t.load.Backlog {
		if err := t.Publish(ctx); err != nil {
			return err
		}
		t.sample.Waiting = settledUsage(ctx, t.server).memory - empty.memory
	}
	runtime.GC() // no run pays for another's garbage

	running, stop := context.WithCancel(ctx)
	defer stop()
	tasks, running := errgroup.WithContext(running)
	tasks.Go(func() error {
		err := t.measure(running, tasks)
		if err == nil {
			stop()
		}
		return err
	})
	if err := tasks.Wait(); err != nil {
		return err
	}
	t.sample.Kept = settledUsage(ctx, t.server).memory - empty.memory
	return nil
}

// measure checks the results while the members still run, so that work which
// they do only as they stop cannot count.
func (t *trial) measure(ctx context.Context, tasks *errgroup.Group) error {
	if !t.load.Backlog {
		t.startMembers(ctx, tasks)
		if err := t.awaitReady(ctx); err != nil {
			return err
		}
	}
	before, allocated := readUsage(ctx, t.server), allocations()
	t.start = time.Now()
	published := make(chan struct{})
	if t.load.Backlog {
		t.startMembers(ctx, tasks)
		close(published)
	} else {
		if t.Paced() {
			t.watch.start = t.start
		}
		tasks.Go(func() error {
			defer close(published)
			return t.Publish(ctx)
		})
	}
	trimming, stopTrimming := context.WithCancel(ctx)
	if t.load.Trim {
		tasks.Go(func() error { return t.keepTrimmed(trimming) })
	}
	end, err := t.awaitFinished(ctx)
	stopTrimming()
	if err != nil {
		return err
	}
	s := &t.sample
	s.Ticks, s.Elapsed, s.Allocations = t.Ticks(), end.Sub(t.start), allocations()-allocated
	for master, cpu := range readUsage(ctx, t.server).cpu {
		used := cpu - before.cpu[master]
		s.RedisCPU, s.MasterCPU = s.RedisCPU+used, append(s.MasterCPU, used)
	}
	slices.Sort(s.MasterCPU)
	slices.Reverse(s.MasterCPU)
	<-published
	return t.check(ctx)
}

func (t *trial) keepTrimmed(ctx context.Context) error {
	for due := time.Tick(trimEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		}
		if err := t.Trim(ctx); err != nil && ctx.Err() == nil {
			return fmt.Errorf("trim: %w", err)
		}
	}
}

func (t *trial) startMembers(ctx context.Context, tasks *errgroup.Group) {
	for member := range t.Members {
		tasks.Go(func() error {
			if err := t.Consume(ctx, member); ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
}

func (t *trial) awaitReady(ctx context.Context) error {
	for deadline := time.Now().Add(patience); t.Ready != nil; time.Sleep(pollEvery) {
		if ready, err := t.Ready(ctx); ready || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("its members were not ready within %v", patience)
		}
	}
	return nil
}

func (t *trial) awaitFinished(ctx context.Context) (time.Time, error) {
	for {
		before := t.committed.Load()
		select {
		case end := <-t.finished:
			return end, nil
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		case <-time.After(patience):
		}
		if t.committed.Load() == before {
			return time.Time{}, fmt.Errorf("it committed %d ticks, and then none for %v", before, patience)
		}
	}
}

func (t *trial) check(ctx context.Context) (err error) {
	if t.Market == nil {
		t.sample.Verdict = checkTallies(t.tallies, t.Tape.First(t.Ticks()))
		return nil
	}
	t.sample.Verdict, err = checkMarket(ctx, t.Market, t.Tape, t.Ticks())
	return err
}

func allocations() uint64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.Mallocs
}
