package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	intendScript = newScript("intend")
	sealScript   = newScript("seal")
	turnScript   = newScript("turn")
	retireScript = newScript("retire")
)

// MaxGenerations is how many generations can wait for a group that is behind.
const MaxGenerations = 64

// BeginReshard records the intent to have so many shards. From then on, whoever
// meets the topic finishes the reshard.
func (t *Topic) BeginReshard(ctx context.Context, shards int) error {
	if len(t.Since(0)) >= MaxGenerations {
		return fmt.Errorf("%d generations wait for a group that is behind, or for any group at all; run it, or delete it", MaxGenerations)
	}
	return t.intend(ctx, t.open+1, spreadTags(shards))
}

func (t *Topic) intend(ctx context.Context, generation int, tags []string) error {
	return t.runDurably(ctx, intendScript.call(t.home.keys(partMeta), t.id, t.open, t.Shards(), generation, strings.Join(tags, " ")))
}

// FinishReshard finishes the reshard in hand, if there is one, and returns the
// topic in its open generation. Any number of processes may call it at once.
func (t *Topic) FinishReshard(ctx context.Context) (*Topic, error) {
	old, err := t.Reload(ctx)
	if err != nil || old.Intended() == nil {
		return old, err
	}
	next := old.Intended()
	var failure error
	for i := 0; i < len(phases) && failure == nil; i++ {
		failure = phases[i](ctx, old, next)
	}
	now, err := t.Reload(ctx)
	switch {
	case err != nil:
		return nil, err
	case now.open < next.generation:
		return nil, failure
	case now.oldest > next.generation: // others were much quicker, and we have made its logs anew
		return now, next.unlinkLogs(ctx)
	}
	return now, nil
}

// A phase of a reshard takes the topic from the shards of old to those of next.
// It can be repeated, by anyone.
type phase func(ctx context.Context, old, next *Topic) error

// phases are the barrier: next opens only when all of old's shards are sealed, so
// no record can overtake one that is on its way to them.
var phases = []phase{createLogs, joinGroups, sealLogs, keepMarks, openGeneration}

func createLogs(ctx context.Context, _, next *Topic) error { return next.createLogs(ctx) }

func joinGroups(ctx context.Context, old, next *Topic) error {
	groups, err := old.Groups(ctx)
	for _, g := range groups {
		if err == nil && !g.Competing {
			if _, err = g.join(ctx, next); errors.Is(err, ErrDeleted) {
				err = nil
			}
		}
	}
	return err
}

func sealLogs(ctx context.Context, old, _ *Topic) error {
	seals := old.eachShard(func(i int) *Call {
		c := sealScript.call(Log{old, i}.keys(), old.id)
		c.Appends = []Log{{old, i}}
		return c
	})
	err := old.runDurably(ctx, seals...)
	old.announce(ctx, seals...)
	// The logs will be deleted, so openGeneration keeps when they were last published to.
	for _, c := range seals {
		old.Feed.Add(Feed{last: wire.Micros(number(c.result().at(0).text()))})
	}
	return err
}

func keepMarks(ctx context.Context, old, _ *Topic) error { return old.keepMarks(ctx) }

func openGeneration(ctx context.Context, old, next *Topic) error {
	return old.runDurably(ctx, turnScript.call(old.home.keys(partMeta), old.id, old.generation, next.generation, int64(old.Feed.last)))
}

// bringAlong brings an output to the generation of the group that writes to it.
func (g *Group) bringAlong(ctx context.Context, t *Topic) (*Topic, error) {
	input := g.Topic
	// An output cannot go back, so the group must not have.
	if now, err := input.Group(ctx, g.Name); err != nil || now.Topic.generation < input.generation {
		return nil, cmp.Or(err, ErrRewound)
	}
	for t.open < input.generation {
		err := t.intend(ctx, input.generation, input.tags)
		if err != nil && !errors.Is(err, ErrResharding) {
			return nil, err
		}
		if t, err = t.FinishReshard(ctx); err != nil {
			return nil, err
		}
	}
	if t.open > input.generation {
		return nil, ErrFenced // the group has gone on without this member
	}
	return t, nil
}

// retire deletes what the groups have left behind: their tasks in earlier
// generations, and then each generation that no group needs. An output's stay
// until they are empty, so that they age out like the rest of it.
func (t *Topic) retire(ctx context.Context, empty map[int]bool) error {
	if len(t.layouts) == 1 {
		return nil
	}
	groups, err := t.Groups(ctx)
	if err != nil {
		return err
	}
	groups = slices.DeleteFunc(groups, func(g *Group) bool { return g.Competing })
	all := t.between(0, t.open)
	for i, old := range all[:len(all)-1] {
		for _, g := range groups {
			if old.generation < g.Topic.generation {
				err = errors.Join(err, g.In(old).Leave(ctx))
			}
		}
		if err != nil || t.IsOutput && !empty[old.generation] && old.generation >= t.oldest {
			continue
		}
		var had int64
		if had, err = old.total(ctx); err == nil {
			err = t.run(ctx, retireScript.call(t.home.keys(partMeta, partGroups), t.id, old.generation, all[i+1].generation, empty[old.generation], had))
		}
		if errors.Is(err, ErrResharding) {
			err = nil // it is still needed
		} else if err == nil {
			err = old.erase(ctx, groups)
		}
	}
	return err
}

// total returns how many records a generation has had.
func (t *Topic) total(ctx context.Context) (n int64, err error) {
	calls := t.eachShard(func(i int) *Call { return command("HGET", t.shard(i).key(partHead), "count") })
	err = t.run(ctx, calls...)
	for _, c := range calls {
		n += number(c.Reply.text())
	}
	return n, err
}

// erase deletes a generation that is retired.
func (t *Topic) erase(ctx context.Context, groups []*Group) error {
	var err error
	for _, g := range groups {
		err = errors.Join(err, g.In(t).Leave(ctx))
	}
	if err := errors.Join(err, t.unlinkLogs(ctx)); err != nil {
		return err
	}
	return t.run(ctx, command("HDEL", t.home.key(partMeta), layoutField(t.generation)))
}

func (t *Topic) unlinkLogs(ctx context.Context) error {
	return t.run(ctx, t.eachShard(func(i int) *Call { return unlink(t.shard(i).keys(partHead, partLog, partCursors, partMarks)...) })...)
}
