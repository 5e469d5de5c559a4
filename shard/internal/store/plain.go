package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var measureScript = newScript("measure")

// CheckPlain refuses a key of the topic's name that is no stream.
func (t *Topic) CheckPlain(ctx context.Context) error {
	if t.IsOutput {
		return nil
	}
	return t.runPlain(ctx, command("XLEN", t.Name))
}

// runPlain is run for calls that work on the plain stream.
func (t *Topic) runPlain(ctx context.Context, calls ...*Call) error {
	return t.explainType(t.run(ctx, calls...))
}

// explainType names the key that Redis's error for a wrong type does not.
func (t *Topic) explainType(err error) error {
	if !says(err, "WRONGTYPE") {
		return err
	}
	return fmt.Errorf("the Redis key %q must be a stream or absent; rename it, or use another topic: %w", t.Name, err)
}

// A Measure describes the plain stream, and the router's place in it, at one moment.
type Measure struct {
	// The stream has had Added entries, up to Last, and still has Length.
	Added, Length int64
	Last          wire.ID
	Routed        PlainPosition
	// InboxAt is the last entry of the router's inbox that was moved.
	InboxAt wire.ID
	// At is that moment. All entries up to the cursor were in the shards by RoutedAt.
	At       time.Time
	RoutedAt wire.Micros
}

// A PlainPosition is the router's place in a source.
type PlainPosition struct {
	At wire.ID
	// Settled counts the stream's entries up to there. Handled and Lost count from the topic's start.
	Settled, Handled, Lost int64
	// Offset is added to the IDs of a stream that was begun anew with lower ones,
	// so that records' origins and the router's marks go on rising.
	Offset uint64
}

// Raise returns the ID that an entry of c's stream has in the shards.
func (c PlainPosition) Raise(id wire.ID) wire.ID {
	return wire.ID{Major: id.Major + c.Offset, Minor: id.Minor}
}

// Follow returns c, or the start of the stream if m shows that it was begun anew.
func (m Measure) Follow(c PlainPosition) PlainPosition {
	if m.Added > 0 && m.Last.Compare(c.At) < 0 {
		c.Offset, c.At, c.Settled = c.Offset+c.At.Major+1, wire.ID{}, 0
	}
	return c
}

// Measure describes the plain stream.
func (t *Topic) Measure(ctx context.Context) (Measure, error) {
	c := measureScript.call([]string{t.home.key(partMeta), t.Name, t.Router().key(partProgress)}, t.id)
	err := t.runPlain(ctx, c)
	f := c.result().fields()
	id := func(name string) wire.ID {
		id, _ := wire.ParseID(f[name]) // zero if there is none
		return id
	}
	m := Measure{Added: number(f["added"]), Length: number(f["length"]), Last: id("last"), InboxAt: id("inbox_cursor")}
	m.Routed = PlainPosition{id("cursor"), number(f["settled"]), number(f["handled"]), number(f["lost"]), uint64(number(f["offset"]))}
	if m.At = time.UnixMicro(number(f["now"])); m.Routed.At != (wire.ID{}) {
		m.RoutedAt = wire.Micros(number(cmp.Or(f["routed_at"], f["now"])))
	}
	if f["settled"] == "" { // what was trimmed before there was a router is no loss
		m.Routed.Settled = m.Added - m.Length
	}
	return m, err
}

// LastEntry returns the ID that the plain stream's last entry has in the shards, or zero.
func (t *Topic) LastEntry(ctx context.Context) (wire.ID, error) {
	if t.IsOutput {
		return wire.ID{}, nil
	}
	m, err := t.Measure(ctx)
	if m.Length == 0 {
		return wire.ID{}, err
	}
	return m.Follow(m.Routed).Raise(m.Last), err
}

// redisGroups returns what XINFO tells of Redis's own consumer groups on the plain stream.
func (t *Topic) redisGroups(ctx context.Context) ([]Reply, error) {
	if n, err := t.do(ctx, "EXISTS", t.Name); err != nil || n.int() == 0 {
		return nil, err
	}
	c := commandAt(t.Name, "XINFO", "GROUPS", t.Name)
	err := t.runPlain(ctx, c)
	return slices.Collect(c.Reply.items()), err
}

func hasRedisGroup(groups []Reply, name string) bool {
	return slices.ContainsFunc(groups, func(g Reply) bool { return g.field("name").text() == name })
}
