package store

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Delete removes a group with all that it stored, and its outputs. Its members
// end with ErrDeleted. If it is interrupted, it can be called again.
func (g *Group) Delete(ctx context.Context) error {
	t := g.Topic
	if g.Competing {
		if n, err := t.rdb.Exists(ctx, t.Name).Result(); err != nil {
			return err
		} else if n > 0 {
			if err := t.rdb.XGroupDestroy(ctx, t.Name, g.Name).Err(); err != nil {
				return err
			}
		}
	}
	// With its lease and progress gone, an owner can write nothing more.
	pipe := t.rdb.Pipeline()
	for _, lane := range g.Lanes() {
		if !g.Competing {
			pipe.HDel(ctx, t.shard(lane.Shard).key(partCursors), g.Name)
		}
		pipe.Unlink(ctx, lane.keys(partLease, partProgress, partState, partRows, partSeen, partParked, partDead, partInbox)...)
	}
	pipe.Unlink(ctx, t.home.group(g.Name).keys(partMembers, partSettings, partConsumers, partCounts)...)
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	outputs, err := t.Outputs(ctx, g.Name)
	for _, o := range outputs {
		err = errors.Join(err, o.Delete(ctx))
	}
	if err != nil {
		return err
	}
	return t.rdb.HDel(ctx, t.home.key(partGroups), g.Name).Err()
}

// Delete removes a topic with its groups. It leaves the plain stream, which
// others may read. If it is interrupted, it can be called again.
func (t *Topic) Delete(ctx context.Context) error {
	groups, err := t.Groups(ctx)
	for _, g := range groups {
		err = errors.Join(err, g.Delete(ctx))
	}
	// An output can have been opened for a group that never came.
	outputs, outputsErr := t.Outputs(ctx, "")
	for _, o := range outputs {
		err = errors.Join(err, o.Delete(ctx))
	}
	if err := errors.Join(err, outputsErr); err != nil {
		return err
	}
	_, err = t.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i := range t.Shards() {
			pipe.Unlink(ctx, t.shard(i).keys(partHead, partLog, partCursors, partMarks)...)
		}
		pipe.Unlink(ctx, t.Router().keys(partLease, partMembers, partProgress, partDead, partInbox)...)
		return nil
	})
	if err != nil {
		return err
	}
	return t.rdb.Unlink(ctx, t.home.keys(partMeta, partGroups, partOutputs, partSettings, partMarks)...).Err()
}

// DeletePlain removes the plain stream, with any other client's groups on it.
func (t *Topic) DeletePlain(ctx context.Context) error { return t.rdb.Unlink(ctx, t.Name).Err() }
