package harness

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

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
		t.sample.Redis.Waiting = settledUsage(ctx, t.server).memory - empty.memory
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
	t.sample.Redis.Kept = settledUsage(ctx, t.server).memory - empty.memory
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
			t.watch.start, t.handled.start, t.Tape.live.start = t.start, t.start, t.start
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
	s.Ticks = t.Ticks()
	s.Elapsed = end.Sub(t.start)
	s.Rate = float64(s.Ticks) / s.Elapsed.Seconds()
	s.Allocations = allocations() - allocated
	s.Redis.CPU, s.Redis.MasterCPU = readUsage(ctx, t.server).cpuSince(before)
	<-published
	return t.check(ctx)
}

func (t *trial) keepTrimmed(ctx context.Context) error {
	due := time.Tick(trimEvery)
	for {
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
			err := t.Consume(ctx, member)
			if ctx.Err() != nil {
				return nil // it was told to stop
			}
			return err
		})
	}
}

func (t *trial) awaitReady(ctx context.Context) error {
	if t.Ready == nil {
		return nil
	}
	deadline := time.Now().Add(patience)
	for {
		if ready, err := t.Ready(ctx); ready || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("its members were not ready within %v", patience)
		}
		time.Sleep(pollEvery)
	}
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
	if t.Store == nil {
		t.sample.Verdict = checkTallies(t.tallies, t.Tape.First(t.Ticks()))
		return nil
	}
	t.sample.Verdict, err = checkStore(ctx, t.Store, t.Tape, t.Ticks())
	return err
}

func allocations() uint64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.Mallocs
}
