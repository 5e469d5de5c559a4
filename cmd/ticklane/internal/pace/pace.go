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

// A Schedule says how many nanoseconds after the first tick each one is due.
// It is called once for every tick, in order.
type Schedule func(t *ticker.Tick) float64

// Rate spaces ticks evenly, so many a second.
func Rate(perSecond float64) Schedule {
	gap, n := float64(time.Second)/perSecond, -1.0
	return func(*ticker.Tick) float64 {
		n++
		return n * gap
	}
}

// Speed follows the ticks' own times, so many times as fast. A tick without a
// time, or with one before an earlier tick's, is due at once.
func Speed(factor float64) Schedule {
	var first float64
	var started bool
	return func(t *ticker.Tick) float64 {
		if !t.HasTime {
			return 0
		}
		if !started {
			first, started = float64(t.Time), true
		}
		return (float64(t.Time) - first) / factor
	}
}

// A Pacer follows one Schedule. A nil Pacer never waits.
type Pacer struct {
	schedule Schedule
	start    time.Time
	passed   float64 // since start, when the clock was last read
}

// New returns a Pacer whose time starts at its first Wait.
func New(s Schedule) *Pacer { return &Pacer{schedule: s} }

// Wait returns once t is due, or with the error of ctx.
func (p *Pacer) Wait(ctx context.Context, t *ticker.Tick) error {
	if p == nil {
		return nil
	}
	if p.start.IsZero() {
		p.start = time.Now()
	}
	due := p.schedule(t)
	if due <= p.passed {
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
