package control

import (
	"context"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// DeleteGroup removes a group with its states, rows, letters, settings and
// outputs, and a competing one's Redis group, even if that was adopted. Its
// running members end with an error.
func (a *Admin) DeleteGroup(ctx context.Context, group string) error {
	return a.inspected.WithGroup(ctx, "delete", group, func(g *topology.Group) error { return g.Delete(ctx) })
}

// DeleteTopic removes the topic and its groups. The plain stream, which other
// programs may read, goes too only if withPlain is set, and never if it is no stream.
func (a *Admin) DeleteTopic(ctx context.Context, withPlain bool) error {
	err := a.topic.Delete(ctx)
	if err == nil {
		err = topology.Unlist(ctx, a.topic.Client, a.topic.Name)
	}
	if err == nil && withPlain {
		err = plain.Delete(ctx, a.topic)
	}
	if err != nil {
		return fmt.Errorf("delete topic %q: %w", a.topic.Name, err)
	}
	return nil
}
