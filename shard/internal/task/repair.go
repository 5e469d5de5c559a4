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
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	repairScript = script.New(scripts, "repair")
	rewindScript = script.New(scripts, "rewind")
)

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
		if _, err := k.unchanged(ctx, func(version string) *resp.Call { return k.repairCall(version, bySlot[slot]) }); err != nil {
			return err
		}
	}
	return nil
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
	c.Args.AddList(func() { k.addStates(c, states) })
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

// A Rewind moves a group back.
type Rewind struct {
	// To is a time, or 0 for the start of what is retained.
	To         wire.Micros
	KeepStates bool
	// Unless Apply is set, nothing changes.
	Apply bool
}

// Rewound says what follows from that.
type Rewound struct {
	// Records are to be handled again.
	Records int64
	// Partial is set if some since that time are gone, or lie before a reshard.
	Partial bool
}

// Shards moves an ordered group back.
func (r Rewind) Shards(ctx context.Context, g *topology.Group) (done Rewound, err error) {
	for _, k := range All(g) {
		reply, err := k.unchanged(ctx, func(version string) *resp.Call { return r.call(k.Current(), version) })
		if errors.Is(err, fault.ErrResharding) {
			err = fmt.Errorf("%w; resume the group until it has crossed", err)
		}
		var heads []log.Head
		if err == nil {
			heads, err = log.ReadHeads(ctx, k.Slot)
		}
		if err != nil {
			return done, err
		}
		done.Records += reply.At(1).Int()
		done.Partial = done.Partial || heads[0].Trimmed().Since(r.To) || k.Current().hasEarlier(heads[0], r.To)
	}
	return done, nil
}

// hasEarlier reports whether a generation before the run's has a frame from a time on.
func (r Run) hasEarlier(head log.Head, since wire.Micros) bool {
	return slices.ContainsFunc(r.Generations(), func(g topology.Generation) bool {
		return g.Stamp < r.In.Stamp && slices.ContainsFunc(log.Streams(g), func(s log.Stream) bool {
			end, appended := head.End(s)
			return end.Count > 0 && appended >= since
		})
	})
}

func (r Rewind) call(run Run, version string) *resp.Call {
	keys := append([]string{run.MetaKey(), log.HeadKey(run.Slot), run.LeasesKey(), run.progressKey()},
		run.Keys(topology.Parked, topology.Seen, topology.State, topology.Rows, topology.Timers)...)
	return rewindScript.Call(run.withShardKeys(keys), version, string(run.In.Stamp), run.In.First(), int64(r.To), int64(run.Group.Start), r.KeepStates, r.Apply, rand.Text())
}

// withShardKeys appends the keys of each shard's stream and index of timers.
func (r Run) withShardKeys(keys []string) []string {
	for shard := range r.In.Numbers {
		keys = append(keys, r.In.Stream(shard), r.own().Due(shard))
	}
	return keys
}
