package owner

import (
	"context"
	"math"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// watermarkEvery is the least time between two watermarks.
const watermarkEvery = 10 * time.Millisecond

// keepTime gives the engine a watermark when a timer or a deferred record needs one,
// and the keys whose timers the engine's horizon has reached.
func (o *owner) keepTime(r *round.Round, status engine.Status) time.Time {
	a, needed := &o.alarm, time.Time{}
	switch {
	case a.fetching || a.next == wire.Never:
	case a.next > status.Horizon:
		needed = a.next.Time().Add(-a.skew)
	case !status.Waking:
		o.wakeDue(r, status.Horizon, status.Wakeable)
	}
	if status.WantsWatermark {
		needed = r.Now
	}
	switch m := &o.watermarker; {
	case needed.IsZero() || m.checking || status.HasWatermark:
	case r.Now.Before(needed):
		return needed
	case r.Now.Before(m.backoff.Until):
		return m.backoff.Until
	default:
		o.findWatermark(r, status.Awaited)
	}
	return time.Time{}
}

// An alarm knows when the first of the shard's keys is to be woken, and no more of its timers.
type alarm struct {
	// next is never later than that.
	next     wire.Micros
	fetching bool
	// skew is Redis's clock less ours, or a little less.
	skew time.Duration
}

func (a *alarm) committed(changes []wire.TimerChange, at, now time.Time) {
	a.skew = at.Sub(now)
	for i := range changes {
		a.next = min(a.next, changes[i].Wake)
	}
}

func (o *owner) wakeDue(r *round.Round, horizon wire.Micros, most int) {
	var (
		a    = &o.alarm
		keys []string
		next wire.Micros
		err  error
	)
	a.fetching, a.next = true, wire.Never // but for the commits that land meanwhile
	r.Start(func(ctx context.Context) { keys, next, err = o.session.Due(ctx, horizon, most) }, func(now time.Time) {
		a.fetching = false
		if !o.succeeded(err, now) {
			next = horizon
		} else if len(keys) > 0 {
			o.engine.Wake(keys, next <= horizon)
		}
		a.next = min(a.next, next)
	})
}

// A watermarker makes watermarks. The IDs of plain entries need not be times, so it notes
// the last entry at some moment. That moment is clear once the router has passed the entry.
type watermarker struct {
	checking bool
	backoff  round.Backoff
	clear    wire.Micros
	// last is the entry that was noted, at noted.
	last  wire.ID
	noted wire.Micros
}

func (o *owner) findWatermark(r *round.Round, awaited wire.ID) {
	var (
		m       = &o.watermarker
		routing task.Routing
		err     error
	)
	m.checking = true
	asked := r.Now
	r.Start(func(ctx context.Context) {
		var measure plain.Measure
		if measure, err = o.cfg.measure(ctx, o.session.Topic, asked); err == nil {
			routing, err = o.session.Routing(ctx, measure)
		}
	}, func(now time.Time) {
		m.checking = false
		if err == nil && routing.Undone { // the router moves those entries again
			m.backoff.Fail(now)
		} else if o.succeeded(err, now) {
			o.alarm.skew = routing.Now.Sub(now)
			o.engine.SetWatermark(m.enter(routing, awaited, now), routing.Now)
			o.handle.Hurry()
		}
	})
}

// A sharedMeasure is the latest of the plain stream, for all of a member's owners.
type sharedMeasure struct {
	turn  sched.Mutex
	value plain.Measure
	began time.Time
}

// measure returns one that was begun no earlier than a time.
func (cfg *Config) measure(ctx context.Context, t *topology.Topic, since time.Time) (plain.Measure, error) {
	s, m := cfg.Retrier.Scheduler, &cfg.measured
	release, err := m.turn.Acquire(ctx, s)
	if err != nil {
		return plain.Measure{}, err
	}
	defer release()
	began := s.Now()
	if m.began.Before(since) && !t.IsOutput() {
		if m.value, err = plain.TakeMeasure(ctx, t); err != nil {
			began = time.Time{}
		}
		m.began = began
	}
	return m.value, err
}

func (m *watermarker) enter(r task.Routing, awaited wire.ID, now time.Time) wire.Watermark {
	routed, at := r.Follow(r.Routed), min(wire.MicrosOf(r.At), wire.MicrosOf(r.Now))
	watermark := wire.Watermark{Through: routed.Raise(routed.At), RoutedAt: r.RoutedAt, Count: r.Count}
	if r.Length == 0 || r.Last.Compare(routed.At) <= 0 { // nothing is left to route, whatever was named
		watermark.Named, m.last, m.noted = awaited, wire.ID{}, at
	}
	if m.last.Compare(watermark.Through) <= 0 {
		m.clear, m.last, m.noted = m.noted, routed.Raise(r.Last), at
		m.backoff = round.Backoff{Until: round.Tick(now, watermarkEvery)}
	} else {
		m.backoff.Fail(now)
	}
	watermark.Clear = m.clear
	if r.Sealed { // later records lie in the next generation
		watermark.Count = math.MaxUint64
	}
	return watermark
}
