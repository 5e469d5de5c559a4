package shard

import (
	"context"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// States calls visit with each state that a group has committed, in no order,
// or with those of the given keys that have one. Keys are read one after
// another, so they may be from different commits. An error of visit ends it.
func States[S any](ctx context.Context, topic *Topic, group string, visit func(key string, state *S) error, keys ...string) error {
	codec, err := engine.NewCodec[S]()
	if err != nil {
		return err
	}
	g, err := topic.inner.Group(ctx, group)
	if err != nil {
		return topic.explainRead(group, err)
	}
	return topic.explainRead(group, task.EachState(ctx, g, keys, func(key, stored string) error {
		var state S
		if err := codec.Decode(stored, &state); err != nil {
			return wire.StateError{Key: key, Err: err}
		}
		return visit(key, &state)
	}))
}

// State returns the state that a group has committed for a key, and whether there is one.
func State[S any](ctx context.Context, topic *Topic, group, key string) (state S, found bool, err error) {
	err = States(ctx, topic, group, func(_ string, s *S) error {
		state, found = *s, true
		return nil
	}, key)
	return state, found, err
}

// SetState replaces a key's state from outside the group, also while the key is held
// or its shard is halted. The shard's owner drops all that it has not committed and starts
// again, within a second, so this is for repairs and not for ordinary work.
func SetState[S any](ctx context.Context, topic *Topic, group, key string, state S) error {
	codec, err := engine.NewCodec[S]()
	if err != nil {
		return err
	}
	stored, err := codec.Encode(&state)
	if err != nil {
		return wire.StateError{Key: key, Err: err}
	}
	return task.SetStates(ctx, topic.inner, group, []wire.State{{Key: key, Value: stored}})
}

// DeleteState is [SetState] for no state. The key's rows and timers stay.
func DeleteState(ctx context.Context, topic *Topic, group, key string) error {
	return task.SetStates(ctx, topic.inner, group, []wire.State{{Key: key}})
}

func (t *Topic) explainRead(group string, err error) error {
	if err != nil {
		return fmt.Errorf("read group %q of topic %q: %w", group, t.Name(), err)
	}
	return nil
}
