package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var repairScript = script.New(scripts, "repair")

// SetStates replaces or deletes stored states from outside their group, a slot at a time.
// The owners of their keys lose their leases, so that they commit nothing that rests on the old ones.
func SetStates(ctx context.Context, t *topology.Topic, group string, states []wire.State) error {
	g, err := t.Group(ctx, group)
	if err == nil {
		err = setStates(ctx, g, states)
	}
	if err != nil {
		return fmt.Errorf("change a state of group %q of topic %q: %w", group, t.Name, err)
	}
	return nil
}

func setStates(ctx context.Context, g *topology.Group, states []wire.State) error {
	bySlot := map[int][]wire.State{}
	for _, s := range states {
		if err := wire.Check(s.Key, nil, nil); err != nil {
			return err
		} else if len(s.Value) > wire.MaxState {
			return fmt.Errorf("that of key %q has %d bytes; the limit is %d", s.Key, len(s.Value), wire.MaxState)
		}
		slot := OfKey(g, s.Key).Index
		bySlot[slot] = append(bySlot[slot], s)
	}
	for _, slot := range slices.Sorted(maps.Keys(bySlot)) {
		k := All(g)[slot]
		if err := k.repair(ctx, bySlot[slot], func(c *resp.Call) { k.addStates(c, bySlot[slot]) }); err != nil {
			return err
		}
	}
	return nil
}

// repair writes from outside the group, and takes away the leases of the owners of some states.
func (k Task) repair(ctx context.Context, states []wire.State, addWrites func(*resp.Call)) error {
	_, err := k.unchanged(ctx, func(version string) *resp.Call {
		c := k.repairCall(version, states)
		c.Args.AddList(func() { addWrites(c) })
		return c
	})
	return err
}

func (k Task) repairCall(version string, states []wire.State) *resp.Call {
	c := repairScript.Call([]string{k.MetaKey(), k.Key(topology.Progress)}, version, rand.Text())
	if k.IsPlain() {
		c.Args.Add(0, 0)
	} else {
		run := k.Current()
		c.Args.Add(c.AddKey(run.LeasesKey()))
		c.Args.AddList(func() {
			for _, s := range states {
				c.Args.Add(wire.HashOf(s.Key).Among(run.In.Shards))
			}
		})
	}
	return c
}

// unchanged makes a call that rests on a version of the slot's meta, until that has not changed meanwhile.
func (k Task) unchanged(ctx context.Context, build func(version string) *resp.Call) (resp.Reply, error) {
	for {
		if err := cmp.Or(k.Sync(ctx), k.Group.Check()); err != nil {
			return resp.Reply{}, err
		}
		c := build(k.Snapshot().Version())
		c.Replicas = k.Topic.Replicas
		if reply, err := k.Topic.Do(ctx, c); !errors.Is(err, fault.ErrStale) {
			return reply, err
		}
	}
}
