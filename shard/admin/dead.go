package admin

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/internal/inspect"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// A DeadLetter is a record that a group gave up on, or a plain entry that the
// topic's router could not read.
type DeadLetter struct {
	// ID is the record's or the entry's. A bad row of an entry has one of its own.
	ID shard.ID
	// Entry is the ID of that entry, and zero for any other letter.
	Entry shard.ID
	// Shard is -1 for a plain entry that gave no record. That has no Value, but only Fields.
	Shard  int
	Key    string
	Value  []byte
	Fields map[string]string
	// Held is set if its key waits for it. If not, the key has gone on.
	Held     bool
	Attempts int
	Reason   string
	// Created is when the record reached Redis, and Failed when it last failed.
	Created, Failed time.Time
	// Emitter is zero unless the record was emitted with another key.
	Emitter shard.Emitter
}

// Dead calls visit with each dead letter of a group and, if that is ordered, of
// the router. An error of visit ends it.
func (a *Admin) Dead(ctx context.Context, group string, visit func(DeadLetter) error) error {
	return a.eachDead(ctx, "list the dead letters of", group, nil, func(d task.DeadLetter) error {
		return visit(DeadLetter(inspect.LetterOf(d)))
	})
}

// RetryDead gives the letters with these IDs, or all if there are none, a fresh
// set of attempts, and returns how many. A running member takes them up within
// about a second. One that was skipped is then out of its key's order.
func (a *Admin) RetryDead(ctx context.Context, group string, ids ...shard.ID) (int, error) {
	return a.actOnDead(ctx, "retry dead letters of", group, ids, task.DeadLetter.Retry)
}

// DropDead deletes the letters with these IDs, or all if there are none, and
// returns how many. One that is held goes once its shard's owner hears of it,
// and its key then goes on. Until then, for about a second, a retry can still succeed.
func (a *Admin) DropDead(ctx context.Context, group string, ids ...shard.ID) (int, error) {
	return a.actOnDead(ctx, "drop dead letters of", group, ids, task.DeadLetter.Drop)
}

func (a *Admin) actOnDead(ctx context.Context, action, group string, ids []shard.ID, act func(task.DeadLetter, context.Context) error) (int, error) {
	chosen := inspect.Choose(ids)
	err := a.eachDead(ctx, action, group, ids, func(d task.DeadLetter) error {
		return chosen.Offer(d.ID, func() error { return act(d, ctx) })
	})
	return chosen.Result(err, "dead letter")
}

// eachDead visits the letters with these IDs, or all if there are none.
func (a *Admin) eachDead(ctx context.Context, action, group string, ids []shard.ID, visit func(task.DeadLetter) error) error {
	return a.topic().WithGroup(ctx, action, group, func(g *topology.Group) error {
		tasks, err := task.WithLetters(ctx, g)
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			letters, err := task.FindDead(ctx, tasks, ids)
			for i := 0; i < len(letters) && err == nil; i++ {
				err = visit(letters[i])
			}
			return err
		}
		for _, k := range tasks {
			for letter, err := range k.Dead(ctx) {
				if err == nil {
					err = visit(letter)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}
