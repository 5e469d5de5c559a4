package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/topology"
)

// PauseGroup makes a group's members finish their running calls and start no
// more, or go on again. They notice within a second, and stay members.
func (a *Admin) PauseGroup(ctx context.Context, group string, paused bool) error {
	return a.inspected.WithGroup(ctx, verb(paused), group, func(g *topology.Group) error { return g.Pause(ctx, paused) })
}

// PausePublishers makes the topic's publishers wait, or go on again. Other
// clients can still XADD to the plain stream, and the router goes on.
func (a *Admin) PausePublishers(ctx context.Context, paused bool) error {
	err := errors.New("an output has none; pause its group")
	if !a.topic.IsOutput() {
		err = a.topic.Pause(ctx, paused)
	}
	if err != nil {
		return fmt.Errorf("%s the publishers of topic %q: %w", verb(paused), a.topic.Name, err)
	}
	return nil
}

func verb(paused bool) string {
	if paused {
		return "pause"
	}
	return "resume"
}
