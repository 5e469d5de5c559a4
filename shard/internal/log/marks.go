package log

import (
	"context"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

func marksKey(s topology.Slot) string { return s.Space().Key(topology.Producers) }

func plainField(producer string) string { return "plain:" + producer }

func byShardField(producer string) string { return "by_shard:" + producer }

// Marks are a producer's positions: that of its frames in each slot, and last that of its plain entries.
type Marks []wire.ID

// Plain returns the position of the plain entries.
func (m Marks) Plain() wire.ID { return m[len(m)-1] }

// Highest returns the last position that is stored anywhere.
func (m Marks) Highest() wire.ID {
	return slices.MaxFunc(append(Marks{{}}, m...), wire.ID.Compare)
}

// Behind returns the lowest of m's positions that are before those of an earlier moment, if there is one.
func (m Marks) Behind(earlier Marks) (lowest wire.ID, behind bool) {
	lowest = wire.MaxID
	for i := range min(len(m), len(earlier)) {
		if m[i].Compare(earlier[i]) < 0 && m[i].Compare(lowest) < 0 {
			lowest, behind = m[i], true
		}
	}
	return lowest, behind
}

// String returns the positions, between spaces.
func (m Marks) String() string {
	words := make([]string, len(m))
	for i, id := range m {
		words[i] = id.String()
	}
	return strings.Join(words, " ")
}

// ParseMarks reads what String wrote.
func ParseMarks(text string) (m Marks) {
	for word := range strings.FieldsSeq(text) {
		id, _ := wire.ParseID(word) // it is ticklane's own
		m = append(m, id)
	}
	return m
}

// ByShard are the positions with which an upgrade has found a producer, by generation and shard. Those
// of one slot can differ, since a stop then left some shards with records that others had yet to get.
type ByShard [][]wire.ID

// Has reports whether the record with this key and position was stored by then.
func (b ByShard) Has(key wire.Hash, at wire.ID) bool {
	return slices.ContainsFunc(b, func(marks []wire.ID) bool { return at.Compare(marks[key.Among(len(marks))]) <= 0 })
}

// All returns those of every generation.
func (b ByShard) All() Marks { return slices.Concat(b...) }

// MarkOf returns the call that fetches the mark of a producer's frames in a slot, which [Mark] reads.
func MarkOf(s topology.Slot, producer string) *resp.Call {
	return resp.Command("HGET", marksKey(s), producer)
}

// Mark reads a stored mark.
func Mark(stored resp.Reply) wire.ID {
	_, text, _ := strings.Cut(stored.Text(), " ")
	id, _ := wire.ParseID(text) // zero if there is none
	return id
}

// ReadMarks returns a producer's.
func ReadMarks(ctx context.Context, t *topology.Topic, producer string) (marks Marks, old ByShard, err error) {
	var calls []*resp.Call
	for _, s := range t.Slots() {
		calls = append(calls, MarkOf(s, producer))
	}
	home := resp.Command("HMGET", marksKey(t.Home()), plainField(producer), byShardField(producer))
	if err := t.Run(ctx, append(calls, home)...); err != nil {
		return nil, nil, err
	}
	for _, c := range calls {
		marks = append(marks, Mark(c.Reply))
	}
	_, generations, _ := strings.Cut(home.Reply.At(1).Text(), " ")
	for text := range strings.FieldsFuncSeq(generations, func(r rune) bool { return r == ';' }) {
		if positions := ParseMarks(text); len(positions) > 0 {
			old = append(old, positions)
		}
	}
	return append(marks, Mark(home.Reply.At(0))), old, nil
}

// Forget lets a source be published again from its start.
func Forget(ctx context.Context, t *topology.Topic, source string) error {
	if err := t.Look(ctx); err != nil {
		return err
	}
	producer := t.Producer(source)
	if err := t.Forget(ctx, source); err != nil {
		return err
	}
	var calls []*resp.Call
	for _, s := range t.Slots() {
		calls = append(calls, resp.Command("HDEL", marksKey(s), producer, plainField(producer), byShardField(producer)))
	}
	return t.Run(ctx, calls...)
}

// Expect adds to a commit's writes that it fails with ErrRewound if a failover has taken back
// one of a producer's marks. Their keys may lie in other slots.
func Expect(c *resp.Call, t *topology.Topic, producer string, marks Marks) {
	for i, mark := range marks {
		slot, field := topology.Slot{Topic: t, Index: i}, producer
		if i == len(marks)-1 {
			slot, field = t.Home(), plainField(producer)
		}
		if mark != (wire.ID{}) {
			script.Write(c, "expect", marksKey(slot), field, mark.String())
		}
	}
}
