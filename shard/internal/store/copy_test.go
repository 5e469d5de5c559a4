package store

import (
	"errors"
	"testing"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

func TestLateCopyIsRefusedAndARepeatedOneAddsNothing(t *testing.T) {
	ctx, old := t.Context(), openSession(t)
	changes := func(state string) *wire.Changes {
		return &wire.Changes{Handled: 1, Effects: wire.Effects{
			States: []wire.State{{Key: "k", Value: []byte(state)}}, Dead: []wire.Message{{Key: []byte("k")}},
		}}
	}
	check(t, commit(t, old, changes("old")))
	if err := old.Topic.run(ctx, old.Finish()); !errors.Is(err, ErrRewound) {
		t.Errorf("finishing a shard that is not sealed: %v", err)
	}
	check(t, old.Topic.BeginReshard(ctx, 1))
	next, err := old.Topic.FinishReshard(ctx)
	check(t, err)
	check(t, old.Topic.run(ctx, old.Finish()))
	for letter, err := range old.Dead(ctx) {
		check(t, err)
		if !errors.Is(letter.Drop(ctx), ErrResharding) {
			t.Error("a letter was dropped from a task that is being copied")
		}
	}

	g := old.group.In(next)
	copyAll := func() error { return (&copier{from: old.Task, to: g}).copyAll(ctx) }
	check(t, copyAll())
	check(t, old.Copy(ctx))
	grant(t, g.Task(0), "second")
	now, err := g.Task(0).Open(ctx, "second")
	check(t, err)
	check(t, commit(t, now, changes("new")))

	if err := copyAll(); !errors.Is(err, ErrFenced) {
		t.Errorf("a member that woke up could copy: %v", err)
	}
	states, _, err := now.Load(ctx, []string{"k"}, true, false)
	check(t, err)
	progress, err := next.Progress(ctx, false, now.Task)
	check(t, err)
	if states[0] != "new" || progress[0].Handled != 2 || progress[0].Dead != 2 {
		t.Errorf("the state is %q, with %+v", states[0], progress[0])
	}
}
