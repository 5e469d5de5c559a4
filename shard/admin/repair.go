package admin

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A State is a key's state as it is stored, whatever its type.
type State struct {
	Key string
	// Version is the StateVersion of its type, and Data its JSON or binary form.
	Version uint
	Data    []byte
}

// States calls visit with each state that a group has committed, in no order, or with
// those of the given keys that have one. An error of visit ends it.
func (a *Admin) States(ctx context.Context, group string, visit func(State) error, keys ...string) error {
	return a.withGroup(ctx, "read the states of", group, func(*store.Group) error {
		return a.topic.EachState(ctx, group, keys, func(key, stored string) error {
			version, data := wire.DecodeState(stored)
			return visit(State{key, version, data})
		})
	})
}

// SetStates is shard.SetState for several keys, and deletes the states whose Data is nil.
// Those of one shard change together. Nothing checks that the group can decode them.
func (a *Admin) SetStates(ctx context.Context, group string, states ...State) error {
	stored := make([]wire.State, len(states))
	for i, s := range states {
		if stored[i].Key = s.Key; s.Data != nil {
			stored[i].Value = wire.EncodeState(s.Version, s.Data)
		}
	}
	return a.topic.SetStates(ctx, group, stored)
}

// A Rewind asks for a group to be moved back.
type Rewind struct {
	// To is when the first record to be handled again reached Redis. Zero is the start of what is retained.
	To time.Time
	// KeepStates keeps the states, rows and timers, so that the records apply to them a second time.
	KeepStates bool
	// DryRun changes nothing.
	DryRun bool
}

// Rewound says what follows from a [Rewind].
type Rewound struct {
	// Records are to be handled again, with the IDs that they had.
	Records int64
	// Partial is set if the group has had earlier records, which are no longer retained.
	Partial bool
	// Outputs are the group's, and Topics those that it emits to. They keep what they have, and get it again.
	Outputs, Topics []string
}

// Rewind moves a paused group back. It refuses a time whose records are no longer all
// retained. If it is interrupted, it has to be called again before the group is resumed.
func (a *Admin) Rewind(ctx context.Context, group string, r Rewind) (result Rewound, err error) {
	err = a.withGroup(ctx, "rewind", group, func(g *store.Group) error {
		outputs, err := g.Topic.Outputs(ctx, group)
		if err != nil {
			return err
		}
		for _, o := range outputs {
			if name := o.AsOutput(); name.Outbox && !name.Own {
				result.Topics = append(result.Topics, name.Name)
			} else if !name.Outbox {
				result.Outputs = append(result.Outputs, name.Name)
			}
		}
		done, err := g.Rewind(ctx, r.To, r.KeepStates, !r.DryRun)
		result.Records, result.Partial = done.Records, done.Partial
		return err
	})
	return result, err
}
