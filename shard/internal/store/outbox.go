package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Mover is the one group of an outbox, which is an output whose records are for another topic.
const Mover = "mover"

// AsOutput returns the name under which its group writes to an output.
func (t *Topic) AsOutput() (o wire.Output) {
	name := t.path[strings.LastIndex(t.path, "/")+1:]
	name, o.Outbox = strings.CutPrefix(name, "@")
	name, o.Own = strings.CutPrefix(name, "@")
	o.Name, _ = url.QueryUnescape(name) // it is what escape wrote
	return o
}

// Destination returns the name of the topic that an outbox is for, or "" if t is none.
func (t *Topic) Destination() string {
	switch o := t.AsOutput(); {
	case o.Own:
		return t.path[:strings.LastIndex(t.path, "/")+1] + escape(o.Name)
	case o.Outbox:
		return o.Name
	}
	return ""
}

// Outboxes opens a group's outboxes, but for those to the topics that are known.
func (t *Topic) Outboxes(ctx context.Context, group string, known func(topic string) bool) ([]*Topic, error) {
	return t.outputs(ctx, outputPath(group, wire.Output{Outbox: true}), func(o *Topic) bool { return known == nil || !known(o.Destination()) })
}

// OpenDestination opens the topic that an outbox is for.
func (t *Topic) OpenDestination(ctx context.Context) (*Topic, error) {
	if t.AsOutput().Own {
		d := t.outputAt(t.Destination())
		return d, d.load(ctx, 0, nil)
	}
	d, err := Open(ctx, t.client, t.Destination(), 0)
	d.Replicas = t.Replicas
	return d, err
}

// A position in an outbox is its generation and a number of bytes, then the log's
// hash at the end of that frame. So it rises, and tells a log that was written anew.
const generationShift = 48

// PositionOf returns the position of the last record before a place in an outbox.
// The records before that one in its frame count down from it.
func (l Log) PositionOf(end wire.Position) wire.ID {
	hash, _ := strconv.ParseUint(end.Hash, 16, 64)
	return wire.ID{Major: uint64(l.Topic.generation)<<generationShift | end.Bytes, Minor: hash}
}

// Producer names the mover of an outbox's shard at its destination.
func (s *Session) Producer() string {
	return fmt.Sprintf("outbox:%s:%d:%d", s.Topic.id, s.Shard, s.stored.duplicates)
}

// NewProducer returns the changes that count a loss, and give later sessions another name, which has no marks.
func (s *Session) NewProducer() wire.Changes {
	return wire.Changes{Checkpoint: s.Checkpoint, Lost: 1, Effects: wire.Effects{Repeats: make([]wire.Seen, 1)}}
}

// ErrRewritten is an outbox that no longer has records which were moved from it.
var ErrRewritten = errors.New("the outbox has gone back to before records that were moved from it")

// CheckMark verifies that the log still has the record at a position after the checkpoint.
func (l Log) CheckMark(ctx context.Context, mark wire.ID) error {
	bytes := mark.Major & (1<<generationShift - 1)
	entry := command("XRANGE", l.Key(), wire.ID{Major: bytes}.String(), "+", "COUNT", 1)
	trimmed := command("HGET", l.Topic.shard(l.Shard).key(partHead), "trimmed")
	switch err := l.Topic.run(ctx, entry, trimmed); {
	case err != nil:
		return err
	case mark.Major>>generationShift != uint64(l.Topic.generation) || trimmed.Reply.isNil() || uint64(trimmed.Reply.int()) >= bytes:
		return ErrFenced // a later mover has gone on
	case l.PositionOf(wire.Position{Hash: entry.Reply.at(0).at(1).field("h").text()}).Minor != mark.Minor:
		return ErrRewritten
	}
	return nil
}

// A Fence lets an append through only while a task has a commit, or a later one of its session.
type Fence struct{ progress, receipt string }

// Fence returns that of the last commit. It is zero on a Cluster, whose scripts cannot look so far.
func (s *Session) Fence() Fence {
	if s.Topic.client.Master(s.Key()) != "" {
		return Fence{}
	}
	return Fence{s.Key(), s.receipt(s.commits)}
}
