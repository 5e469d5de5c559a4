// Package log is the streams of a topic or an output: it appends frames to them, reads them, and trims them.
// What lies on a record's path returns a call, to be sent in a round; the rest waits for its reply.
package log

import (
	"context"
	"embed"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

//go:embed lua
var scripts embed.FS

// A Stream is that of one shard.
type Stream struct {
	topology.Generation
	Shard int
}

// Streams returns a generation's.
func Streams(g topology.Generation) (streams []Stream) {
	for shard := range g.Numbers {
		streams = append(streams, Stream{g, shard})
	}
	return streams
}

// Key returns the key of the stream.
func (s Stream) Key() string { return s.Stream(s.Shard) }

// Name returns what its log's head calls it.
func (s Stream) Name() string { return topology.StreamName(s.Stamp, s.Shard) }

// HeadKey returns the key of the hash that describes a log's streams in a slot.
func HeadKey(s topology.Slot) string { return s.Space().Key(topology.Head) }

// A Head is that hash, as it was at one moment.
type Head map[string]string

// ReadHeads returns those of some slots.
func ReadHeads(ctx context.Context, slots ...topology.Slot) ([]Head, error) {
	calls, heads := make([]*resp.Call, len(slots)), make([]Head, len(slots))
	for i, s := range slots {
		calls[i] = resp.Command("HGETALL", HeadKey(s))
	}
	err := slots[0].Topic.Run(ctx, calls...)
	for i, c := range calls {
		heads[i] = c.Reply.Fields()
	}
	return heads, err
}

// ReadHead returns that of one slot.
func ReadHead(ctx context.Context, slot topology.Slot) (Head, error) {
	heads, err := ReadHeads(ctx, slot)
	return heads[0], err
}

// End returns the position after a stream's last frame, and when that was appended.
func (h Head) End(s Stream) (wire.Position, wire.Micros) {
	end, appended := wire.CutPosition(h[s.Name()])
	return end, wire.Micros(resp.Number(appended))
}

// Start returns the position before a stream's first frame, and a time that this is not older than.
func (h Head) Start(s Stream) (wire.Position, wire.Micros) {
	start, rest := wire.CutPosition(h[topology.TrimmedField(s.Name())])
	if rest == "" {
		return start, wire.MicrosOf(s.Stamp.Time())
	}
	return start, wire.Micros(resp.Number(rest[strings.LastIndex(rest, " ")+1:]))
}

// Used returns the bytes of the log's entries.
func (h Head) Used() int64 { return resp.Number(h["used"]) }

// Time returns that of the slot's last append.
func (h Head) Time() wire.Micros { return wire.Micros(resp.Number(h["time"])) }

// Trimmed describes all records that were trimmed from a log in a slot.
type Trimmed struct {
	Count uint64
	// ID is the highest that any had, and Time the latest.
	ID   wire.ID
	Time wire.Micros
}

// Trimmed describes what is gone.
func (h Head) Trimmed() Trimmed {
	id, _ := wire.ParseID(h["trimmed_id"]) // zero if there is none
	return Trimmed{uint64(resp.Number(h["trimmed"])), id, wire.Micros(resp.Number(h["trimmed_time"]))}
}

// Since reports whether any record from a time on is gone.
func (t Trimmed) Since(from wire.Micros) bool { return t.Count > 0 && t.Time >= from }
