package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// Reshard gives the topic this many shards, 1 to 1,024, while all goes on
// running. It returns once publishers use them. Each ordered group then finishes
// its old shards and crosses, with all that it keeps for its keys: see [admin.Status].
//
// If it is interrupted, the next member or publisher finishes it, as does
// another call for the same number. One for another number is refused until then.
//
// Record IDs go on rising, and a source and the router resume where they were. A group's
// outputs and outboxes are resharded when it first emits on the new shards; the handled
// records of an output are kept for their age, and the topic's go with the old shards.
// Competing groups read no shards, and notice nothing.
func (a *Admin) Reshard(ctx context.Context, shards int) error {
	if err := a.reshard(ctx, shards); err != nil {
		return fmt.Errorf("reshard topic %q to %d shards: %w", a.topic.Name, shards, err)
	}
	return nil
}

func (a *Admin) reshard(ctx context.Context, shards int) error {
	if shards < 1 || shards > store.MaxShards {
		return fmt.Errorf("a topic has 1 to %d", store.MaxShards)
	}
	if a.topic.IsOutput {
		return errors.New("an output follows the topic of its group")
	}
	t, err := a.topic.Reload(ctx)
	if err != nil {
		return err
	}
	switch next := t.Intended(); {
	case next != nil && next.Shards() != shards:
		return fmt.Errorf("%w, to %d shards; ask for those again to finish it", store.ErrResharding, next.Shards())
	case next == nil && t.Shards() != shards:
		if err := t.BeginReshard(ctx, shards); err != nil {
			return err
		}
	}
	if _, err := t.FinishReshard(ctx); err != nil {
		return err
	}
	return t.Trim(ctx, false)
}
