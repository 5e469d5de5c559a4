package member

import (
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/move"
	"github.com/ticklane/ticklane/shard/internal/owner"
	"github.com/ticklane/ticklane/shard/internal/produce"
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
	movers.Wait(context.Background(), m.cfg.Scheduler)
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(moving)
}

func (m *member) moverConfig(outbox *store.Topic) Config {
	c := m.cfg
	log := c.Log.With(zap.String("emit_to", outbox.Destination()))
	report := func(r wire.Report) {
		if r.Lost > 0 {
			log.Error("data was lost: another client removed records from the outbox", zap.Int("records", r.Lost))
		}
	}
	return Config{
		Name: c.Name, Lease: c.Lease, Grace: c.Grace, Linger: c.Linger, Connect: c.Connect, Scheduler: c.Scheduler,
		Log: log, Report: report, OnLease: func(int, bool) {},
	}
}

// mover returns the work of a lease for a member that has no handler.
func (m *member) mover(owners *owner.Config) move.Outbox {
	box, client := move.Outbox{Config: owners}, m.conn.Client
	if m.cfg.Stream != nil {
		box.Stream = new(*m.cfg.Stream)
		if box.Stream.Apart {
			client = box.Stream.Topic.Client()
		}
		box.Stream.Topic = box.Stream.Topic.With(client)
	}
	box.Appends = produce.NewLoop(client, produce.Config{Patience: produce.DefaultPatience, Linger: m.cfg.Linger, Retrier: m.retrier})
	m.inBackground(func(ctx context.Context) {
		m.cfg.Scheduler.Wait(ctx.Done())
		box.Appends.Close(context.Background())
	})
	return box
}
