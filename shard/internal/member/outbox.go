package member

import (
	"context"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/move"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// movers returns the groups of those outboxes whose destinations the member knows.
func (m *member) movers() (groups []*topology.Group) {
	for _, o := range m.topic.Outputs(m.group.Name) {
		name, stream := o.AsOutput(), m.cfg.Stream
		if name.Kind == "" || name.Kind == wire.ToStream && (stream == nil || stream.Topic.Name != name.Name) {
			continue
		}
		if g := o.KnownGroup(topology.Mover); g != nil {
			groups = append(groups, g)
		}
	}
	return groups
}

// moveOutboxes has the member take its share of the group's outboxes, from when there is one until ctx ends.
func (m *member) moveOutboxes(ctx context.Context) error {
	without, cancel := m.while(ctx, func() bool { return len(m.movers()) == 0 })
	defer cancel()
	m.cfg.Scheduler.Wait(without.Done())
	if ctx.Err() != nil {
		return nil
	}
	m.follow()
	return m.share(ctx, topology.Movers, m.quiet(), m.movers, func(ctx context.Context, shard task.Shard, lease coordinator.Lease) error {
		return m.inSession(ctx, shard, lease, func(session *task.Session) error {
			ctx, cancel := m.untilHandover(ctx, lease, move.LastCommit)
			defer cancel()
			return m.mover.Outbox(ctx, session, lease, m.followers[shard.Index], m.cfg.Stream)
		})
	})
}
