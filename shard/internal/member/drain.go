package member

import (
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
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
			if drained, err = d.look(ctx); errors.Is(err, store.ErrNotFound) {
				return nil // the member's work will say why
			}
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
	if !d.cfg.Competing && !d.topic.IsOutput {
		if router, err := d.topic.Progress(ctx, false, d.topic.Router()); err != nil || !router[0].Idle() {
			return false, err
		}
	}
	own, err := totalOf(ctx, d.topic, d.group.Name)
	if err != nil || !own.idle {
		return false, err
	}
	if own.handled != d.handled {
		d.handled, d.cutoff = own.handled, own.now+wire.Micros(d.cfg.DrainDelay.Microseconds())
	}
	if own.due <= d.cutoff {
		return false, nil
	}
	outboxes, err := d.topic.Outboxes(ctx, d.group.Name, nil)
	var moved int64
	for _, outbox := range outboxes {
		mover, err := totalOf(ctx, outbox, store.Mover)
		moved += mover.handled
		if err != nil || !mover.idle {
			return false, err
		}
	}
	// What was moved since the last look may have come back to this topic.
	drained, d.moved = moved == d.moved && err == nil, moved
	return drained, err
}

// A total sums up a group's tasks.
type total struct {
	idle     bool
	handled  int64
	due, now wire.Micros
}

func totalOf(ctx context.Context, t *store.Topic, group string) (sum total, err error) {
	now, err := t.Reload(ctx)
	if err != nil {
		return sum, err
	}
	err = now.WithGroup(ctx, group, func(g *store.Group) error {
		sum = total{idle: g.Competing || g.Topic.Generation() >= now.Generation(), due: wire.Never}
		if !sum.idle {
			return nil
		}
		progress, err := g.Topic.Progress(ctx, false, g.Tasks()...)
		for _, p := range progress {
			sum = total{sum.idle && p.Idle(), sum.handled + p.Handled, min(sum.due, p.Due), max(sum.now, p.Now)}
		}
		return err
	})
	return sum, err
}
