package member

import (
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// moveOutboxes makes the process a member of the mover of each of the group's outboxes, until ctx ends.
func (m *member) moveOutboxes(ctx context.Context) error {
	moving, stop := context.WithCancelCause(ctx)
	var (
		movers sched.Group
		joined sync.Map // by destination
	)
	known := func(topic string) bool {
		_, ok := joined.Load(topic)
		return ok
	}
	for s, more := m.cfg.Scheduler, true; more; more = sched.Sleep(moving, s, watchEvery) {
		outboxes, _ := m.topic.Outboxes(moving, m.group.Name, known) // the group's own work tells of an outage
		for _, outbox := range outboxes {
			joined.Store(outbox.Destination(), true)
			movers.Go(s, func() {
				defer joined.Delete(outbox.Destination())
				// An outbox goes only with its group, whose own work ends the member.
				err := Run(moving, outbox, store.Mover, m.moverConfig(outbox))
				if store.Classify(err) >= store.Corrupt && !errors.Is(err, store.ErrLost) && !errors.Is(err, store.ErrDeleted) {
					stop(err)
				}
			})
		}
	}
	stop(nil)
	if movers.Wait(context.Background(), m.cfg.Scheduler); ctx.Err() != nil {
		return nil
	}
	return context.Cause(moving)
}

func (m *member) moverConfig(outbox *store.Topic) Config {
	c := m.cfg
	return Config{
		Name: c.Name, Lease: c.Lease, Grace: c.Grace, Linger: c.Linger, Connect: c.Connect, Scheduler: c.Scheduler,
		Log: c.Log.With(zap.String("emit_to", outbox.Destination())), Report: func(wire.Report) {}, OnLease: func(int, bool) {},
	}
}
