package control

import (
	"context"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// DeleteGroup removes a group with its states, rows, letters, settings and
// outputs, and a competing one's Redis group, even if that was adopted. Its
// running members end with an error.
func (a *Admin) DeleteGroup(ctx context.Context, group string) error {
	return a.inspected.WithGroup(ctx, "delete", group, func(g *store.Group) error { return g.Delete(ctx) })
}

// DeleteTopic removes the topic and its groups. The plain stream, which other
// programs may read, goes too only if plain is set, and never if it is no stream.
func (a *Admin) DeleteTopic(ctx context.Context, plain bool) error {
	err := a.topic.Delete(ctx)
	if err == nil && plain && !a.topic.IsOutput {
		err = a.topic.DeletePlain(ctx)
	}
	if err != nil {
		return fmt.Errorf("delete topic %q: %w", a.topic.Name, err)
	}
	return nil
}
