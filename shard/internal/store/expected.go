package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Records for a group that does not exist yet are sent both to the shards and to
// its inbox. The inbox keeps them all, while the shards keep their order among
// the other records, but may drop the first ones before the group comes.

// Expect notes that records are addressed to a group that does not exist yet.
func (t *Topic) Expect(ctx context.Context, group string) error {
	return t.note(ctx, t.home.key(partExpected), "SADD", group)
}

// takeExpected parks, for a new ordered group, the records of its inbox that it
// will not find in the shards. Now is the topic in its open generation.
func (g *Group) takeExpected(ctx context.Context, now *Topic) error {
	inbox := Source{Task{Topic: now, Shard: Plain, group: g, space: now.home.group(g.Name)}, true}
	expected, err := now.do(ctx, "SMEMBERS", now.home.key(partExpected))
	if err == nil && slices.Contains(expected.texts(), g.Name) {
		err = g.parkMissing(ctx, now, inbox)
	}
	// These two mean that another member has done it, and has begun to work.
	if err != nil && !errors.Is(err, ErrFenced) && !errors.Is(err, ErrLost) {
		return err
	}
	return now.run(ctx, command("SREM", now.home.key(partExpected), g.Name), command("UNLINK", inbox.stream()))
}

func (g *Group) parkMissing(ctx context.Context, now *Topic, inbox Source) error {
	missing, last := map[string]int{}, wire.ID{}
	for it, err := range now.scanStream(ctx, inbox.stream(), "-", "+", messagePage) {
		if err != nil {
			return err
		}
		missing[it.fields.field("key").text()]++
		last = it.id
	}
	if len(missing) == 0 {
		return nil
	}
	for _, t := range now.Since(g.Topic.generation) {
		for _, task := range g.In(t).Tasks() {
			if err := task.eachAddressed(ctx, wire.TimeOf(last).Add(time.Hour), func(key []byte) { missing[string(key)]-- }); err != nil {
				return err
			}
		}
	}
	c, id := &copier{to: g}, wire.ID{Major: 1} // which is before every record of a shard
	for it, err := range now.scanStream(ctx, inbox.stream(), "-", last.String(), messagePage) {
		id.Minor++
		key := it.fields.field("key").text()
		missing[key]--
		if err == nil && missing[key] >= 0 {
			entry := PlainEntry{Addressee: g.Name, fields: it.fields}
			err = c.park(ctx, wire.Message{
				ID: id, Created: wire.TimeOf(it.id), Key: []byte(key), Value: []byte(it.fields.field("value").text()), Ext: entry.AppendHeaders(nil).WithIdempotencyKey(entry.IdempotencyKey()),
			})
		}
		if err != nil {
			return err
		}
	}
	return c.send(ctx, 1, 0)
}

// eachAddressed visits the keys of the unread records for k's group, up to a time.
func (k Task) eachAddressed(ctx context.Context, until time.Time, visit func(key []byte)) error {
	shard := k.Topic.shard(k.Shard)
	cursor, deleted := command("HGET", shard.key(partCursors), k.group.Name), command("HGET", shard.key(partHead), deletedField(k.group.Name))
	if err := k.Topic.run(ctx, cursor, deleted); err != nil || cursor.Reply.isNil() {
		return err
	}
	at, err := parsePosition(cursor.Reply.text())
	if err != nil {
		return err
	}
	reader := k.Log().Reader(at, "")
	for it, err := range k.Topic.scanStream(ctx, reader.stream, reader.after(), "+", messagePage) {
		if err != nil {
			return err
		}
		e, err := reader.decode(it)
		if err != nil || e.Appended.After(until) {
			break // the shard's owner tells of what is corrupt
		}
		for r := (wire.Record{}); e.End.Count > uint64(deleted.Reply.int()) && e.Records.Next(&r); {
			if r.Ext.Addressee() == k.group.Name {
				visit(r.Key)
			}
		}
	}
	return nil
}
