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
		if err := g.destroyRedisGroup(ctx); err != nil {
			return err
		}
	}
	// With its cursor, lease and progress gone, a member can commit nothing more.
	pipe := t.rdb.Pipeline()
	for _, lane := range g.Lanes() {
		if !g.Competing {
			pipe.HDel(ctx, t.shard(lane.Shard).key(partCursors), g.Name)
		}
		pipe.Unlink(ctx, lane.keys(partLease, partProgress, partState, partRows, partSeen, partParked, partDead, partInbox)...)
	}
	pipe.Unlink(ctx, t.home.group(g.Name).keys(partSettings, partConsumers, partCounts, partReceipts)...)
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	if err := t.deleteOutputs(ctx, g.Name); err != nil {
		return err
	}
	if err := t.rdb.HDel(ctx, t.home.key(partGroups), g.Name).Err(); err != nil {
		return err
	}
	return g.Vacate(ctx)
}

func (g *Group) destroyRedisGroup(ctx context.Context) error {
	if found, err := g.Topic.hasRedisGroup(ctx, g.Name); !found {
		return ignoreWrongType(err)
	}
	return g.Topic.rdb.XGroupDestroy(ctx, g.Topic.Name, g.Name).Err()
}

// deleteOutputs removes the outputs of one group, or of all if group is "".
func (t *Topic) deleteOutputs(ctx context.Context, group string) error {
	outputs, err := t.Outputs(ctx, group)
	for _, o := range outputs {
		if err := o.Delete(ctx); err != nil {
			return err
		}
		if err := t.rdb.SRem(ctx, t.home.key(partOutputs), o.path[len(t.path+"/"):]).Err(); err != nil {
			return err
		}
	}
	return err
}

// Vacate removes the rosters and leases of a group, and of its topic, if those
// are deleted. Members write them anew until they notice, so each calls it as it
// ends. It spares all else, since the name may be back in use at any moment.
func (g *Group) Vacate(ctx context.Context) error {
	t := g.Topic
	if _, err := t.Group(ctx, g.Name); !errors.Is(err, ErrNotFound) {
		return err
	}
	_, err := t.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, key := range append(g.Leases(), g.Roster()) {
			pipe.Unlink(ctx, key)
		}
		pipe.HDel(ctx, t.Router().key(partDecoders), g.Name)
		return nil
	})
	if err != nil {
		return err
	}
	if n, err := t.rdb.Exists(ctx, t.home.key(partMeta)).Result(); n > 0 || err != nil {
		return err
	}
	return t.rdb.Unlink(ctx, t.Router().keys(partLease, partMembers)...).Err()
}

// Delete removes a topic with its groups. It leaves the plain stream, which
// others may read. If it is interrupted, it can be called again.
func (t *Topic) Delete(ctx context.Context) error {
	groups, err := t.Groups(ctx)
	for _, g := range groups {
		err = errors.Join(err, g.Delete(ctx))
	}
	// An output can have been opened for a group that never came.
	if err := errors.Join(err, t.deleteOutputs(ctx, "")); err != nil {
		return err
	}
	_, err = t.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i := range t.Shards() {
			pipe.Unlink(ctx, t.shard(i).keys(partHead, partLog, partCursors, partMarks)...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// In one command, so that no router or publisher can write in between.
	return t.rdb.Unlink(ctx, append(t.home.keys(partMeta, partGroups, partOutputs, partSettings, partMarks),
		t.Router().keys(partLease, partMembers, partProgress, partDead, partInbox, partDecoders)...)...).Err()
}

// DeletePlain removes the plain stream, with any other client's groups on it.
// A key of that name which is no stream is someone else's, and stays.
func (t *Topic) DeletePlain(ctx context.Context) error {
	if err := t.CheckPlain(ctx); err != nil {
		return ignoreWrongType(err)
	}
	return t.rdb.Unlink(ctx, t.Name).Err()
}

func ignoreWrongType(err error) error {
	if wrongType(err) {
		return nil
	}
	return err
}
