package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// A Run is what a row is given: its ticks, and where to report on them.
type Run struct {
	Setting
	// Name is private to the run, for its topic or stream.
	Name  string
	Redis redis.UniversalClient
	Tape  *Tape

	load    Load
	start   time.Time
	tallies []tally
	// These time the commits and the calls of the handler, if the run is paced.
	watch, handled   *stopwatch
	ticks, committed atomic.Int64
	finished         chan time.Time
}

func newRun(setting Setting, rdb redis.UniversalClient, tape *Tape, load Load) *Run {
	r := &Run{
		Setting:  setting,
		Name:     "ticklane-bench-" + rand.Text()[:10],
		Redis:    rdb,
		Tape:     tape,
		load:     load,
		tallies:  make([]tally, len(tape.symbols)),
		finished: make(chan time.Time, 1),
	}
	r.ticks.Store(int64(load.Ticks))
	tape.live = nil
	if load.Pace > 0 {
		r.watch, r.handled = newStopwatch(load.Pace, load.Ticks), newStopwatch(load.Pace, load.Ticks)
	}
	if load.Pace > 0 || setting.Live {
		tape.live = &live{time.Now(), load.Pace}
	}
	return r
}

// Ticks returns how many the run publishes, from the start of the tape. In one with a
// [Load.Time], that is only a bound until the last is sent.
func (r *Run) Ticks() int { return int(r.ticks.Load()) }

// Paced reports whether ticks come on a schedule, to be timed one by one.
func (r *Run) Paced() bool { return r.watch != nil }

// Send calls publish with the ticks that are due, at most so many at a time,
// until it has had all. Unless the run is paced, all are due at once. They are valid during the call.
func (r *Run) Send(ctx context.Context, most int, publish func(Raw) error) error {
	if r.Delay > 0 {
		most = min(most, r.Batch()) // or one call could hold far more than the run's time of work
	}
	var buffer Raw
	for sent := 0; sent < r.Ticks() && ctx.Err() == nil; {
		upTo := min(sent+most, r.Ticks())
		if r.Paced() {
			upTo = min(upTo, r.watch.awaitDue(sent))
		}
		ticks := r.Tape.play(sent, upTo, &buffer)
		if r.load.Time > 0 {
			r.awaitMembers(ctx, sent)
			if time.Since(r.start) >= r.load.Time {
				r.ticks.Store(int64(sent + ticks.Len()))
			}
		}
		if err := publish(ticks); err != nil {
			return err
		}
		sent += ticks.Len()
	}
	return ctx.Err()
}

// awaitMembers holds a publisher back while it is too far ahead, so that the run ends soon after its time.
// It may lead by the commits of a second, or of half the time of a short run, and always by ten batches.
func (r *Run) awaitMembers(ctx context.Context, sent int) {
	lead := min(time.Second, r.load.Time/2)
	leastTicks := float64(10 * r.Batch())
	for ctx.Err() == nil {
		committed := float64(r.committed.Load())
		rate := committed / time.Since(r.start).Seconds()
		if float64(sent)-committed <= max(leastTicks, rate*lead.Seconds()) {
			return
		}
		time.Sleep(pollEvery)
	}
}

// SendEach is Send for a publisher that waits for each tick to be stored. It has
// several lanes wait at once, which laneOf chooses by the symbol, and keeps the order within each.
func (r *Run) SendEach(ctx context.Context, lanes int, laneOf func(string) int, publish func(context.Context, Raw) error) error {
	const queued = 1000
	tasks, ctx := errgroup.WithContext(ctx)
	queues := make([]chan Raw, lanes)
	for i := range queues {
		queues[i] = make(chan Raw, queued)
		tasks.Go(func() error {
			for tick := range queues[i] {
				if err := publish(ctx, tick); err != nil {
					return err
				}
			}
			return nil
		})
	}
	tasks.Go(func() error {
		defer func() {
			for _, queue := range queues {
				close(queue)
			}
		}()
		return r.Send(ctx, 1, func(tick Raw) error {
			select {
			case queues[laneOf(r.Tape.Symbol(tick))] <- slices.Clone(tick):
			case <-ctx.Done():
			}
			return nil
		})
	})
	return tasks.Wait()
}

// Handle is the counting handler, for one tick. It is safe for concurrent use.
func (r *Run) Handle(tick Raw) error {
	if len(tick) != TickSize || int(tick.symbol()) >= len(r.tallies) {
		return errStranger(tick)
	}
	if r.Delay > 0 {
		time.Sleep(r.Delay)
	}
	t := &r.tallies[tick.symbol()]
	t.mu.Lock()
	t.add(tick)
	t.mu.Unlock()
	return nil
}

// HandleAlone is Handle for many ticks, without its lock. It is for a row with
// only one reader.
func (r *Run) HandleAlone(ticks Raw) error {
	time.Sleep(time.Duration(ticks.Len()) * r.Delay)
	for tick := range ticks.Each() {
		if int(tick.symbol()) >= len(r.tallies) {
			return errStranger(tick)
		}
		r.tallies[tick.symbol()].add(tick)
	}
	return nil
}

func errStranger(tick Raw) error { return fmt.Errorf("%w: %.48x was not published", ErrWrong, tick) }

// Reached reports ticks that a handler has been given, in a paced run. A row need not. It is safe for concurrent use.
func (r *Run) Reached(places iter.Seq[Place]) { r.handled.note(places) }

// Committed reports n ticks whose commit the server has acknowledged. Only a
// paced run looks at their places. It is safe for concurrent use.
func (r *Run) Committed(n int, places iter.Seq[Place]) {
	if r.Paced() {
		r.watch.note(places)
	}
	total := int(r.committed.Add(int64(n)))
	all := r.Ticks()
	if total >= all && total-n < all {
		r.finished <- time.Now()
	}
}
