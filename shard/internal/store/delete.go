package store

import (
	"context"
	"errors"
	"math"

	"github.com/redis/go-redis/v9"
)

// Delete removes a group with all that it stored, and its outputs. Its members
// end with ErrDeleted. If it is interrupted, it can be called again.
func (g *Group) Delete(ctx context.Context) error {
	t, err := g.Topic.Reload(ctx)
	if err != nil {
		return err
	}
	if g.Competing {
		err = g.destroyRedisGroup(ctx)
	} else {
		for _, generation := range t.between(0, math.MaxInt) {
			err = errors.Join(err, g.In(generation).Leave(ctx))
		}
	}
	if err == nil {
		err = t.unlinkHome(ctx, g.Name)
	}
	if err != nil {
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

// unlinkHome removes a group's keys in the topic's home, which are all of a competing one's.
func (t *Topic) unlinkHome(ctx context.Context, group string) error {
	return t.rdb.Unlink(ctx, t.home.group(group).keys(append([]string{partSettings, partConsumers, partCounts, partReceipts}, laneParts...)...)...).Err()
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
	t, err := t.Reload(ctx)
	if errors.Is(err, ErrLost) {
		return nil // it is deleted already
	} else if err != nil {
		return err
	}
	groups, err := t.Groups(ctx)
	for _, g := range groups {
		err = errors.Join(err, g.Delete(ctx))
	}
	// A group that never came can have outputs, and records addressed to it.
	expected := t.rdb.SMembers(ctx, t.home.key(partExpected))
	for _, group := range expected.Val() {
		err = errors.Join(err, t.unlinkHome(ctx, group))
	}
	if err := errors.Join(err, expected.Err(), t.deleteOutputs(ctx, "")); err != nil {
		return err
	}
	for _, generation := range t.between(0, math.MaxInt) {
		err = errors.Join(err, generation.unlinkLogs(ctx))
	}
	if err != nil {
		return err
	}
	// In one command, so that no router or publisher can write in between.
	return t.rdb.Unlink(ctx, append(t.home.keys(partMeta, partGroups, partExpected, partOutputs, partSettings, partMarks),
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
