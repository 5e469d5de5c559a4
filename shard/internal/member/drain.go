package member

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A drain finds out when a group has nothing left to do.
type drain struct {
	*member
	// handled is how many records the group had finished at the last look, and moved how many its outboxes had.
	handled, moved int64
	// Timers count if they are due by cutoff: when the group was first seen to have finished those records, plus any delay.
	cutoff wire.Micros
}

// awaitDrained returns once the group has nothing left to do.
func (m *member) awaitDrained(ctx context.Context) error {
	for s, d := m.cfg.Scheduler, (drain{member: m, handled: -1}); ; {
		began, drained := s.Now(), false
		err := m.retrier.Do(ctx, func() (err error) {
			drained, err = d.look(ctx)
			return err
		})
		// Asking takes a tenth of the time. A busy process is slow to ask, and must still end promptly.
		pause := min(max(20*time.Millisecond, 10*s.Now().Sub(began)), 200*time.Millisecond)
		if err != nil || drained || !sched.Sleep(ctx, s, pause) {
			return err
		}
	}
}

// look follows the way that records move: the router, the group's shards, its outboxes.
func (d *drain) look(ctx context.Context) (drained bool, err error) {
	if !d.cfg.Competing && !d.topic.IsOutput() {
		if router, err := task.Router(d.topic).SurveyPlain(ctx, false); err != nil || !router.Idle() {
			return false, err
		}
	}
	own, err := totalOf(ctx, d.group)
	if err != nil || !own.idle {
		return false, err
	}
	if own.handled != d.handled {
		d.handled, d.cutoff = own.handled, own.now+wire.Micros(d.cfg.DrainDelay.Microseconds())
	}
	if own.due <= d.cutoff {
		return false, nil
	}
	if err := d.topic.Look(ctx, d.topic.Home()); err != nil {
		return false, err
	}
	var moved int64
	for _, g := range d.movers() {
		mover, err := totalOf(ctx, g)
		moved += mover.handled
		if err != nil || !mover.idle {
			return false, err
		}
	}
	// What was moved since the last look may have come back to this topic.
	drained, d.moved = moved == d.moved, moved
	return drained, nil
}

// A total sums up a group's tasks.
type total struct {
	idle     bool
	handled  int64
	due, now wire.Micros
}

func totalOf(ctx context.Context, g *topology.Group) (sum total, err error) {
	var s task.Survey
	if g.Competing() {
		s.Shards = make([]task.Progress, 1)
		s.Shards[0], err = task.Of(g, g.Topic.Home()).SurveyPlain(ctx, false)
	} else {
		s, err = task.SurveyShards(ctx, g, false)
	}
	sum = total{idle: len(s.Later) == 0, due: wire.Never}
	for _, p := range s.Shards {
		sum = total{sum.idle && p.Idle(), sum.handled + p.Handled, min(sum.due, p.Due), max(sum.now, p.Now)}
	}
	return sum, err
}
