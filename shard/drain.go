package shard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// awaitDrained returns once the group has nothing left to do.
func (m *member) awaitDrained(ctx context.Context) error {
	for {
		began, drained := time.Now(), false
		err := m.persist(ctx, func() (err error) {
			drained, err = m.drained(ctx)
			if errors.Is(err, ErrNotFound) {
				return nil // the member's work will say why
			}
			return err
		})
		// Asking takes a tenth of the time. A busy process is slow to ask, and must still end promptly.
		pause := min(max(20*time.Millisecond, 10*time.Since(began)), 200*time.Millisecond)
		if err != nil || drained || !sleep(ctx, pause) {
			return err
		}
	}
}

// drained looks at the router, then at later generations and then at the
// group's own, the way records move.
func (m *member) drained(ctx context.Context) (drained bool, err error) {
	if !m.competing && !m.topic.IsOutput {
		if done, err := idle(ctx, m.topic, m.topic.Router()); !done {
			return false, err
		}
	}
	now, err := m.topic.Reload(ctx)
	if err != nil {
		return false, err
	}
	err = now.WithGroup(ctx, m.group.Name, func(g *store.Group) (err error) {
		if drained = g.Competing || g.Topic.Generation() >= now.Generation(); drained {
			drained, err = idle(ctx, g.Topic, g.Lanes()...)
		}
		return err
	})
	return drained && err == nil, err
}

func idle(ctx context.Context, t *store.Topic, lanes ...store.Lane) (bool, error) {
	progress, err := t.Progress(ctx, false, lanes...)
	return err == nil && !slices.ContainsFunc(progress, func(p store.Progress) bool { return !p.Idle() }), err
}
