package store

import (
	"errors"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

func TestLateCopyIsRefusedAndARepeatedOneAddsNothing(t *testing.T) {
	ctx, old := t.Context(), openTenure(t)
	changes := func(state string) *wire.Changes {
		return &wire.Changes{Handled: 1, Effects: wire.Effects{
			States: []wire.State{{Key: "k", Value: []byte(state)}}, Dead: []wire.Letter{{Key: []byte("k")}},
		}}
	}
	check(t, old.Commit(ctx, changes("old"), nil))
	if err := old.Finish(ctx); !errors.Is(err, ErrRewound) {
		t.Errorf("finishing a shard that is not sealed: %v", err)
	}
	check(t, old.Topic.BeginReshard(ctx, 1))
	next, err := old.Topic.FinishReshard(ctx)
	check(t, err)
	check(t, old.Finish(ctx))
	for letter, err := range old.Dead(ctx) {
		if check(t, err); !errors.Is(letter.Drop(ctx), ErrResharding) {
			t.Error("a letter was dropped from a lane that is being copied")
		}
	}

	g := old.group.In(next)
	copyAll := func() error { return (&crossing{from: old.Lane, to: g, parcels: map[int]*parcel{}}).copyAll(ctx) }
	check(t, copyAll())
	check(t, old.Cross(ctx))
	check(t, next.rdb.HSet(ctx, g.Leases()[0], "token", "second").Err())
	now, err := g.Lane(0).Open(ctx, "second", time.Hour)
	check(t, err)
	check(t, now.Commit(ctx, changes("new"), nil))

	if err := copyAll(); !errors.Is(err, ErrFenced) {
		t.Errorf("a member that woke up could copy: %v", err)
	}
	states, err := now.States(ctx, []string{"k"})
	check(t, err)
	progress, err := next.Progress(ctx, false, now.Lane)
	if check(t, err); states[0] != "new" || progress[0].Handled != 2 || progress[0].Dead != 2 {
		t.Errorf("the state is %q, with %+v", states[0], progress[0])
	}
}
