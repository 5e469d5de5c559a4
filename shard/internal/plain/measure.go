package plain

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var measureScript = script.New(scripts, "measure")

// Router is the producer of the records that come from the plain stream.
const Router = "router"

// A Measure describes the plain stream, and the router's place in it, at one moment.
type Measure struct {
	// The stream has had Added entries, up to Last, and still has Length.
	Added, Length int64
	Last          wire.ID
	Routed        Position
	// InboxAt is the last entry of the router's inbox that was moved.
	InboxAt wire.ID
	// Marks and InboxMarks are those that the router had in the shards at these places.
	Marks, InboxMarks log.Marks
	// At is that moment.
	At time.Time
}

// A Position is the router's place in a source.
type Position struct {
	At wire.ID
	// Settled counts the stream's entries up to there. Handled and Lost count from the topic's start.
	Settled, Handled, Lost int64
	// Offset is added to the IDs of a stream that was begun anew with lower ones,
	// so that records' entries and the router's marks go on rising.
	Offset uint64
}

// Raise returns the ID that an entry of p's stream has in the shards.
func (p Position) Raise(id wire.ID) wire.ID {
	return wire.ID{Major: id.Major + p.Offset, Minor: id.Minor}
}

// Lower is the reverse of Raise. An ID from before the stream was begun anew gives its start.
func (p Position) Lower(id wire.ID) wire.ID {
	if id.Major < p.Offset {
		return wire.ID{}
	}
	return wire.ID{Major: id.Major - p.Offset, Minor: id.Minor}
}

// Follow returns p, or the start of the stream if m shows that it was begun anew.
func (m Measure) Follow(p Position) Position {
	if m.Added > 0 && m.Last.Compare(p.At) < 0 {
		p.Offset, p.At, p.Settled = p.Offset+p.At.Major+1, wire.ID{}, 0
	}
	return p
}

// LastInShards returns the ID that the stream's last entry has in the shards.
func (m Measure) LastInShards() wire.ID { return m.Follow(m.Routed).Raise(m.Last) }

// TakeMeasure describes the plain stream.
func TakeMeasure(ctx context.Context, t *topology.Topic) (Measure, error) {
	c := measureScript.Call([]string{t.Name, t.Home().Space().Router().Key(topology.Progress)})
	err := Run(ctx, t, c)
	f := c.Reply.Rest().Fields()
	id := func(name string) wire.ID {
		id, _ := wire.ParseID(f[name]) // zero if there is none
		return id
	}
	n := func(name string) int64 { return resp.Number(f[name]) }
	m := Measure{
		Added: n("added"), Length: n("length"), Last: id("last"), InboxAt: id("inbox_cursor"), At: time.UnixMicro(n("now")),
		Routed: Position{id("cursor"), n("settled"), n("handled"), n("lost"), uint64(n("offset"))},
		Marks:  log.ParseMarks(f["marks"]), InboxMarks: log.ParseMarks(f["inbox_marks"]),
	}
	if f["settled"] == "" { // what was trimmed before there was a router is no loss
		m.Routed.Settled = m.Added - m.Length
	}
	return m, err
}

// LastEntry returns the ID that the plain stream's last entry has in the shards, or zero.
func LastEntry(ctx context.Context, t *topology.Topic) (wire.ID, error) {
	if t.IsOutput() {
		return wire.ID{}, nil
	}
	m, err := TakeMeasure(ctx, t)
	if m.Length == 0 {
		return wire.ID{}, err
	}
	return m.LastInShards(), err
}

// Before returns the last ID that an entry from before a time can have.
func Before(t time.Time) wire.ID {
	if t.UnixMilli() <= 0 {
		return wire.ID{}
	}
	return wire.ID{Major: uint64(t.UnixMilli())}.Previous()
}

// TrimmedSince reports whether the plain stream has lost entries, and keeps none up to this one.
func TrimmedSince(ctx context.Context, t *topology.Topic, id wire.ID) (bool, error) {
	m, err := TakeMeasure(ctx, t)
	if err != nil || m.Added == m.Length || m.Last.Compare(id) <= 0 {
		return false, err
	}
	kept, err := t.Do(ctx, resp.Command("XRANGE", t.Name, "-", id.String(), "COUNT", 1))
	return kept.Len() == 0, err
}
