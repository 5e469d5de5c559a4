package member

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/move"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// route bids for the topic's one router lease until ctx ends. A member without a
// decoder stands back while any group has one.
func (m *member) route(ctx context.Context) error {
	router := task.Router(m.topic)
	pools := func() ([]coordinator.Pool, <-chan struct{}) {
		if changed := m.topic.Changed(); m.topic.Check() == nil {
			return []coordinator.Pool{router.RouterPool()}, changed
		}
		return nil, nil
	}
	mayRoute := func() bool { return m.decode != nil || !m.topic.HasDecoder() }
	for ctx.Err() == nil {
		may := mayRoute()
		during, end := m.while(ctx, func() bool { return mayRoute() == may })
		var err error
		if may {
			err = m.conn.Hold(during, router.Key(topology.Roster), pools, m.quiet(), m.runRouter)
		} else {
			m.cfg.Scheduler.Wait(during.Done())
		}
		end()
		if err != nil {
			return err
		}
	}
	return nil
}

// runRouter is the work of the router's lease.
func (m *member) runRouter(ctx context.Context, lease coordinator.Lease) error {
	leased, cancel := m.untilHandover(ctx, lease, move.LastCommit)
	defer cancel()
	routing, end := context.WithCancelCause(leased)
	defer end(nil)
	sources := task.Router(m.topic).Sources()
	var finished atomic.Int32
	for _, source := range sources {
		m.inBackground(func(context.Context) {
			err := m.mover.Route(routing, m.topic, source, m.decode, lease)
			if err != nil || !sched.Closed(lease.Handover) || int(finished.Add(1)) == len(sources) {
				end(err)
			}
		})
	}
	m.cfg.Scheduler.Wait(routing.Done())
	if err := context.Cause(routing); !errors.Is(err, move.ErrNotOurs) {
		return m.afterLease(ctx, err)
	}
	return nil
}
