package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

var (
	intendScript = newScript("intend")
	sealScript   = newScript("seal", "log")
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
	failure := old.giveWay(ctx, next)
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

// giveWay is the barrier: next opens only when all of t's shards are sealed, so
// no record can overtake one that is on its way to them. Each step can be repeated.
func (t *Topic) giveWay(ctx context.Context, next *Topic) error {
	if err := next.createLogs(ctx); err != nil {
		return err
	}
	groups, err := t.Groups(ctx)
	for _, g := range groups {
		if err == nil && !g.Competing {
			err = g.join(ctx, next)
		}
	}
	if err != nil {
		return err
	}
	seals := make([]*call, t.Shards())
	for i := range seals {
		seals[i] = sealScript.call(t.logKeys(i), t.id)
	}
	if err := t.runDurably(ctx, seals...); err != nil {
		return err
	}
	if err := t.keepMarks(ctx); err != nil {
		return err
	}
	return t.runDurably(ctx, turnScript.call(t.home.keys(partMeta), t.id, t.generation, next.generation))
}

// follow brings an output to the generation of the group that writes to it.
func (t *Topic) follow(ctx context.Context, input *Topic) (*Topic, error) {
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

// retire deletes what the groups have left behind: their lanes in earlier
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
		_, err = t.run(ctx, retireScript.call(t.home.keys(partMeta, partGroups), t.id, old.generation, all[i+1].generation, empty[old.generation]))
		if errors.Is(err, ErrResharding) {
			err = nil // it is still needed
		} else if err == nil {
			err = old.erase(ctx, groups)
		}
	}
	return err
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
	return t.rdb.HDel(ctx, t.home.key(partMeta), layoutField(t.generation)).Err()
}

func (t *Topic) unlinkLogs(ctx context.Context) error {
	_, err := t.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i := range t.Shards() {
			pipe.Unlink(ctx, t.shard(i).keys(partHead, partLog, partCursors, partMarks)...)
		}
		return nil
	})
	return err
}
