package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// Reshard gives the topic this many shards, 1 to 1,024 and rounded up to a multiple of its slots, while all goes on
// running. It returns once publishers use them. Each ordered group then finishes its old shards and crosses, a slot
// at a time: see [admin.Status]. If it is interrupted, the next member finishes it, as does another call.
//
// The outputs are resharded along. Competing groups read no shards, and notice nothing.
func (a *Admin) Reshard(ctx context.Context, shards int) error {
	if err := a.reshard(ctx, shards); err != nil {
		return fmt.Errorf("reshard topic %q to %d shards: %w", a.topic.Name, shards, err)
	}
	return nil
}

func (a *Admin) reshard(ctx context.Context, shards int) error {
	if shards < 1 || shards > topology.MaxShards {
		return fmt.Errorf("a topic has 1 to %d", topology.MaxShards)
	}
	if a.topic.IsOutput() {
		return errors.New("an output follows the topic of its group")
	}
	if err := log.Trim(ctx, a.topic); err != nil { // which deletes the generations that are done with
		return err
	}
	return a.topic.Reshard(ctx, shards)
}

// Shards returns the topic's number, as far as a has learnt.
func (a *Admin) Shards() int { return a.topic.Shards() }

// AwaitReplicas returns once so many replicas of each master have all that was done to the topic.
func (a *Admin) AwaitReplicas(ctx context.Context, replicas int) error {
	if err := a.topic.AwaitReplicas(ctx, replicas); err != nil {
		return fmt.Errorf("wait for the replicas of topic %q: %w", a.topic.Name, err)
	}
	return nil
}
