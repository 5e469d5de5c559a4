package control

import (
	"context"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/internal/inspect"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// A DeadCursor is a place among a group's dead letters. The zero one is before all. It can be kept as JSON.
type DeadCursor = task.DeadCursor

// LatestDead visits the letters that hold their keys, and then the others, the latest first.
// An error of visit ends it, and leaves the cursor before that letter.
func (a *Admin) LatestDead(ctx context.Context, group string, at *DeadCursor, visit func(admin.DeadLetter) error) error {
	return a.inspected.WithGroup(ctx, "list the dead letters of", group, func(g *topology.Group) error {
		tasks, err := task.WithLetters(ctx, g)
		if err != nil {
			return err
		}
		return task.Latest(ctx, tasks, at, func(d task.DeadLetter) error { return visit(admin.DeadLetter(inspect.LetterOf(d))) })
	})
}

// Retries reports whether a dead letter has been retried, and has neither succeeded yet nor become a dead letter again.
func (a *Admin) Retries(ctx context.Context, group string, id shard.ID) (retries bool, err error) {
	err = a.inspected.WithGroup(ctx, "look for a retry in", group, func(g *topology.Group) error {
		tasks, err := task.WithLetters(ctx, g)
		for i := 0; i < len(tasks) && err == nil && !retries; i++ {
			retries, err = tasks[i].Retries(ctx, id)
		}
		return err
	})
	return retries, err
}
