package shard

import (
	"context"
	"errors"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// A group crosses to the next generation in three steps. Each owner finishes its
// sealed shard, and copies it to the new ones. The last to do so moves the group
// on, and all members begin a new term there.

// finish ends a lane whose records are all committed, once no request waits.
func (o *owner[S]) finish(ctx context.Context) error {
	for {
		err := o.tenure.Finish(ctx)
		if o.tenure.Finished = err == nil; !errors.Is(err, store.ErrResharding) {
			return err
		}
		if err := o.takeRequests(ctx); err != nil {
			return err
		}
		if err := o.commit(ctx); err != nil {
			return err
		}
	}
}

// cross copies a finished lane, and keeps its lease until ctx ends.
func (o *owner[S]) cross(ctx context.Context) error {
	err := o.persist(ctx, func() error { return o.lane.Cross(ctx) })
	// A copy is refused if the group has crossed already.
	if err == nil || errors.Is(err, store.ErrFenced) {
		o.awaitCrossing(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
