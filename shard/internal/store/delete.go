package store

import (
	"context"
	"errors"
	"math"
)

func unlink(keys ...string) *Call { return command("UNLINK", keys[0], argsOf(keys[1:])...) }

// deletedField names, in a log's head, how many records it had when a group was deleted.
func deletedField(group string) string { return "deleted:" + group }

// Leave deletes what an ordered group has in one generation. With its cursors,
// leases and progress gone, a member can commit nothing more there.
func (g *Group) Leave(ctx context.Context) error {
	var calls []*Call
	for _, task := range g.Tasks() {
		calls = append(calls, command("HDEL", g.Topic.shard(task.Shard).key(partCursors), g.Name), unlink(task.keys(taskParts...)...))
	}
	return g.Topic.run(ctx, append(calls, unlink(g.space().keys(partRoster, partReserved, partCopied)...))...)
}

// Delete removes a group with all that it stored, and its outputs. Its members
// end with ErrDeleted. If it is interrupted, it can be called again.
func (g *Group) Delete(ctx context.Context) error {
	t, err := g.Topic.Reload(ctx)
	if err != nil {
		return err
	}
	leave := func() (err error) {
		for _, generation := range t.between(0, math.MaxInt) {
			if !g.Competing {
				err = errors.Join(err, g.In(generation).Leave(ctx))
			}
		}
		return err
	}
	for _, step := range []func() error{
		leave,
		func() error { return g.destroyRedisGroup(ctx) },
		func() error { return t.voidAddressed(ctx, g.Name) },
		func() error { return t.unlinkHome(ctx, g.Name) },
		func() error { return t.deleteOutputs(ctx, g.Name) },
		func() error { return t.run(ctx, command("HDEL", t.home.key(partGroups), g.Name)) },
		leave, // a member may have joined meanwhile
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return g.Vacate(ctx)
}

// voidAddressed keeps the retained records for a group from a later one of its name.
func (t *Topic) voidAddressed(ctx context.Context, group string) error {
	for _, g := range t.Since(0) {
		counts := g.eachShard(func(i int) *Call { return command("HGET", g.shard(i).key(partHead), "count") })
		err := t.run(ctx, counts...)
		if err == nil {
			err = t.run(ctx, g.eachShard(func(i int) *Call {
				return setScript.call(counts[i].Keys, t.id, deletedField(group), counts[i].Reply.int())
			})...)
		}
		if err != nil && !errors.Is(err, ErrLost) { // a generation may just have gone
			return err
		}
	}
	return nil
}

// unlinkHome removes a group's keys in the topic's home, which are all of a competing one's.
func (t *Topic) unlinkHome(ctx context.Context, group string) error {
	return t.run(ctx, unlink(t.home.group(group).keys(append([]string{partSettings, partConsumers, partReservedCompeting, partCounts, partReceipts, partAcked}, taskParts...)...)...))
}

func (g *Group) destroyRedisGroup(ctx context.Context) error {
	if !g.Competing {
		return nil
	}
	t := g.Topic
	if groups, err := t.redisGroups(ctx); !hasRedisGroup(groups, g.Name) {
		return ignoreWrongType(err)
	}
	return t.run(ctx, commandAt(t.Name, "XGROUP", "DESTROY", t.Name, g.Name))
}

// deleteOutputs removes the outputs of one group, or of all if group is "".
func (t *Topic) deleteOutputs(ctx context.Context, group string) error {
	outputs, err := t.Outputs(ctx, group)
	for _, o := range outputs {
		if err := o.Delete(ctx); err != nil {
			return err
		}
		if err := t.run(ctx, command("SREM", t.home.key(partOutputs), o.path[len(t.path+"/"):])); err != nil {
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
	meta := command("EXISTS", t.home.key(partMeta))
	calls := []*Call{command("HDEL", t.Router().key(partDecoders), g.Name), meta}
	for _, key := range append(g.Leases(), g.Roster(), g.reservedKey()) {
		calls = append(calls, unlink(key))
	}
	if err := t.run(ctx, calls...); err != nil || meta.Reply.int() > 0 {
		return err
	}
	return t.run(ctx, unlink(t.Router().keys(partLease, partRoster, partReserved)...))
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
	expected, errExpected := t.do(ctx, "SMEMBERS", t.home.key(partExpected))
	for _, group := range expected.texts() {
		err = errors.Join(err, t.unlinkHome(ctx, group))
	}
	if err := errors.Join(err, errExpected, t.deleteOutputs(ctx, "")); err != nil {
		return err
	}
	for _, generation := range t.between(0, math.MaxInt) {
		err = errors.Join(err, generation.unlinkLogs(ctx))
	}
	if err != nil {
		return err
	}
	// In one command, so that no router or publisher can write in between.
	return t.run(ctx, unlink(append(t.home.keys(partMeta, partGroups, partExpected, partOutputs, partSettings, partMarks),
		t.Router().keys(partLease, partRoster, partReserved, partProgress, partDead, partInbox, partDecoders)...)...))
}

// DeletePlain removes the plain stream, with any other client's groups on it.
// A key of that name which is no stream is someone else's, and stays.
func (t *Topic) DeletePlain(ctx context.Context) error {
	if err := t.CheckPlain(ctx); err != nil {
		return ignoreWrongType(err)
	}
	return t.run(ctx, unlink(t.Name))
}

func ignoreWrongType(err error) error {
	if says(err, "WRONGTYPE") {
		return nil
	}
	return err
}
