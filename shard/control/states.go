package control

import (
	"context"

	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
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
	return a.inspected.WithGroup(ctx, "read the states of", group, func(g *topology.Group) error {
		return task.EachState(ctx, g, keys, func(key, stored string) error { return visit(stateOf(key, stored)) })
	})
}

// A StateCursor is a place among a group's states. The zero one is before all. It can be kept as JSON.
type StateCursor = task.StateCursor

// ScanStates visits the next states whose keys have some text in them, about a hundred, and reports whether there may be more. A key
// that has a state throughout comes at least once. An error of visit ends it, and leaves the cursor before that state.
func (a *Admin) ScanStates(ctx context.Context, group, text string, at *StateCursor, visit func(State) error) (more bool, err error) {
	err = a.inspected.WithGroup(ctx, "read the states of", group, func(g *topology.Group) (err error) {
		more, err = at.Scan(ctx, g, text, func(key, stored string) error { return visit(stateOf(key, stored)) })
		return err
	})
	return more, err
}

func stateOf(key, stored string) State {
	version, data := wire.DecodeState(stored)
	return State{key, version, data}
}

// SetStates is shard.SetState for several keys, and deletes the states whose Data is nil.
// Those of one slot change together. Nothing checks that the group can decode them.
func (a *Admin) SetStates(ctx context.Context, group string, states ...State) error {
	stored := make([]wire.State, len(states))
	for i, s := range states {
		stored[i].Key = s.Key
		if s.Data != nil {
			stored[i].Value = wire.EncodeState(s.Version, s.Data)
		}
	}
	return task.SetStates(ctx, a.topic, group, stored)
}
