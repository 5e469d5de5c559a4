// Package pace holds ticks to a schedule that is fixed in advance. It is
// open-loop: after a stall the overdue ticks go at once, so a slow receiver
// cannot lower the load that it is measured under.
package pace

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

const (
	// shortestNap makes a fast schedule go in bursts, with one look at the
	// clock for each.
	shortestNap = time.Millisecond
	// farthest keeps a due time within a Duration.
	farthest = float64(100 * 365 * 24 * time.Hour)
)

// A Schedule places a tick, which has n before it, on a line of nanoseconds. A
// tick that it cannot place is due at once.
type Schedule func(n int64, t *ticker.Tick) (at float64, ok bool)

// Rate spaces ticks evenly, so many a second.
func Rate(perSecond float64) Schedule {
	gap := min(float64(time.Second)/perSecond, farthest)
	return func(n int64, _ *ticker.Tick) (float64, bool) { return float64(n) * gap, true }
}

// Speed follows the ticks' own times, so many times as fast.
func Speed(factor float64) Schedule {
	return func(_ int64, t *ticker.Tick) (float64, bool) { return float64(t.Time) / factor, t.HasTime }
}

// A Pacer follows one Schedule. A nil Pacer never waits.
type Pacer struct {
	schedule Schedule
	ticks    int64
	// The first tick lies at origin, and was let go at start.
	origin float64
	start  time.Time
	passed float64 // since start, when the clock was last read
}

// New returns a Pacer whose first tick is due at once.
func New(s Schedule) *Pacer { return &Pacer{schedule: s} }

// Restart makes the next tick the first.
func (p *Pacer) Restart() { *p = Pacer{schedule: p.schedule} }

// Wait returns once t is due, or with the error of ctx.
func (p *Pacer) Wait(ctx context.Context, t *ticker.Tick) error {
	if p == nil {
		return nil
	}
	at, ok := p.schedule(p.ticks, t)
	p.ticks++
	if ok && p.start.IsZero() {
		p.origin, p.start = at, time.Now()
	}
	due := at - p.origin
	if !ok || due <= p.passed {
		return nil
	}
	if early := time.Duration(min(due, farthest)) - time.Since(p.start); early > 0 {
		select {
		case <-time.After(max(early, shortestNap)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	p.passed = float64(time.Since(p.start))
	return nil
}
