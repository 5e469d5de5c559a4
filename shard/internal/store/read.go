package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	probeScript = newScript("probe")
	seekScript  = newScript("seek")
)

// One read of every shard fetches readAhead bytes, but 2 to 8 frames a shard.
const readAhead = 8 << 20

// A Log is the stream of one shard.
type Log struct {
	Topic *Topic
	Shard int
}

// Log returns the log that an ordered group's task reads.
func (k Task) Log() Log { return Log{k.Topic, k.Shard} }

// Key returns the key of the stream.
func (l Log) Key() string { return l.Topic.shard(l.Shard).key(partLog) }

func (l Log) keys() []string { return l.Topic.shard(l.Shard).keys(partLog, partHead, partCursors) }

// RecordID numbers a shard's records from 1. A later generation has higher
// IDs, so that they can go on rising for a key that changes its shard.
func (l Log) RecordID(n uint64) wire.ID {
	return wire.ID{Major: uint64(l.Topic.generation*idsPerGeneration + l.Shard), Minor: n}
}

const idsPerGeneration = 10000

// PlaceOf returns where the record with an ID lies.
func PlaceOf(id wire.ID) (generation, shard int) {
	return int(id.Major / idsPerGeneration), int(id.Major % idsPerGeneration)
}

// Seek returns, for each shard, the position before the first frame since a time that
// goes past the shard's count of records, and the log's end. A count that is left out is 0.
func (t *Topic) Seek(ctx context.Context, from time.Time, counts []uint64) (starts, ends []wire.Position, err error) {
	counts = slices.Concat(counts, make([]uint64, t.Shards()))
	calls := t.eachShard(func(i int) *Call {
		return seekScript.call(Log{t, i}.keys(), t.id, max(0, from.UnixMicro()), strconv.FormatUint(counts[i], 10))
	})
	err = t.run(ctx, calls...)
	for i := 0; i < len(calls) && err == nil; i++ {
		at, errAt := parsePosition(calls[i].result().at(0).text())
		end, errEnd := parsePosition(calls[i].result().at(1).text())
		starts, ends, err = append(starts, at), append(ends, end), errors.Join(errAt, errEnd)
	}
	return starts, ends, err
}

// WakeChannel is where appends to t are announced on a Cluster, which has no
// read that waits for several shards. A message has their numbers, between spaces.
func (t *Topic) WakeChannel() string { return t.home.key(partWake) }

// Announce returns the calls that announce the appends of some others, for one master.
func Announce(calls []*Call) (announcements []*Call) {
	byChannel := map[string]*Call{}
	for _, c := range calls {
		for _, l := range c.Appends {
			channel := l.Topic.WakeChannel()
			if byChannel[channel] == nil {
				byChannel[channel] = commandAt(c.Keys[0], "PUBLISH", channel, []byte(nil))
				byChannel[channel].InRound = true
				announcements = append(announcements, byChannel[channel])
			}
			message := &byChannel[channel].Args[2]
			*message = append(strconv.AppendInt((*message).([]byte), int64(l.Shard), 10), ' ')
		}
	}
	return announcements
}

// announce is for appends that were not made in a round.
func (t *Topic) announce(ctx context.Context, calls ...*Call) {
	if t.client.Master(calls[0].Keys[0]) != "" {
		t.client.Exchange(ctx, Announce(calls)...)
	}
}

// An Entry is a frame as it lies in a log.
type Entry struct {
	// Records may be fewer than the frame's, if a checkpoint lay inside it, and
	// none, if the entry only stands for a loss at the log's end.
	Records wire.Records
	Count   int
	// First is the ID of the first of Records.
	First    wire.ID
	Appended time.Time
	End      wire.Position
	// Lost is how many records were removed, unread, before this entry.
	Lost uint64
}

// A Reader is a place in a log. It makes the calls that read on from there, which
// change nothing in Redis, and checks their replies. A reply must be for its present place.
type Reader struct {
	Log
	At     wire.Position
	stream string
	group  string
	frames int
	// narrow is set while the frames may be too large to fetch several in time.
	narrow bool
}

// Reader starts at a position. If there is a group, Probed tells when that is deleted.
func (l Log) Reader(at wire.Position, group string) *Reader {
	return &Reader{Log: l, At: at, stream: l.Key(), group: group, frames: min(max(readAhead/wire.FrameSize/l.Topic.Shards(), 2), 8)}
}

func (r *Reader) after() string { return wire.ID{Major: r.At.Bytes, Minor: wire.MaxID.Minor}.String() }

// Range returns the call that fetches a window of bytes. It finds nothing if the
// next frame is larger than that, or after a gap: Next does.
func (r *Reader) Range() *Call {
	window := r.frames * wire.FrameSize
	c := command("XRANGE", r.stream, r.after(), wire.ID{Major: r.At.Bytes + uint64(window), Minor: wire.MaxID.Minor}.String(), "COUNT", page)
	c.Size = window
	return c
}

// Next returns the call that fetches a few entries.
func (r *Reader) Next() *Call {
	c := command("XRANGE", r.stream, r.after(), "+", "COUNT", r.count())
	if r.narrow {
		c.Size = 4 * wire.FrameSize
	}
	return c
}

// Failed enters the outcome of a read. After a time-out, r asks for less.
func (r *Reader) Failed(err error) { r.narrow = r.narrow || errors.Is(err, os.ErrDeadlineExceeded) }

func (r *Reader) count() int {
	if r.narrow {
		return 1
	}
	return r.frames
}

// Tail returns a call like Next for several readers of one master, which waits
// for the first entry, and the function that finds each one's part of the reply.
func Tail(readers []*Reader, block time.Duration) (*Call, func(visit func(index int, reply Reply))) {
	c := commandAt(readers[0].stream, "XREAD", "COUNT", slices.MinFunc(readers, func(a, b *Reader) int { return a.count() - b.count() }).count(), "BLOCK", block.Milliseconds(), "STREAMS")
	c.Block, c.Args = block, append(c.Args, make(Args, 2*len(readers))...)
	for i, r := range readers {
		c.Args[6+i], c.Args[6+len(readers)+i] = &r.stream, r.after()
	}
	return c, func(visit func(int, Reply)) {
		replies := make(map[string]Reply, len(readers))
		for stream, reply := range c.Reply.pairs() {
			replies[stream] = reply
		}
		for i, r := range readers {
			if reply, ok := replies[r.stream]; ok {
				visit(i, reply)
			}
		}
	}
}

// Decode moves r over a reply's entries. Those before one that is corrupt come
// with the error. More says that a backlog is likely. After ErrSealed, a probe
// has to tell whether anything is missing before the seal.
func (r *Reader) Decode(reply Reply) (entries []Entry, more bool, err error) {
	entries = make([]Entry, 0, reply.len())
	start := r.At.Bytes
	for stored := range reply.items() {
		entry, err := r.decode(itemOf(stored))
		if err != nil {
			return entries, false, err
		}
		entries = append(entries, entry)
	}
	if len(entries) > 0 && r.At.Bytes-start < uint64(2*wire.FrameSize*len(entries)) {
		r.narrow = false
	}
	return entries, len(entries) >= r.count() || r.At.Bytes-start >= uint64(r.frames*wire.FrameSize/3), nil
}

func (r *Reader) decode(it item) (Entry, error) {
	e := Entry{End: wire.Position{Bytes: it.id.Major, Count: it.id.Minor}}
	var frame wire.Frame
	for name, value := range it.fields.pairs() {
		switch text := value.text(); name {
		case "sealed":
			return e, ErrSealed
		case "t":
			e.Appended = time.UnixMicro(number(text))
		case "h":
			e.End.Hash = text
		case "f":
			frame = unsafe.Slice(unsafe.StringData(text), len(text)) // it is only read
		}
	}
	err := frame.Verify()
	if err == nil && (e.End.Bytes < uint64(len(frame)) || e.End.Count < uint64(frame.Count())) {
		err = errors.New("the frame is larger than the entry's ID allows")
	}
	if err != nil {
		return e, CorruptError{fmt.Errorf("entry %s of %s: %w", it.id, r.stream, err)}
	}
	e.Records, e.Count = frame.Records(), frame.Count()
	start, before := e.End.Bytes-uint64(len(frame)), e.End.Count-uint64(e.Count)
	switch {
	case start < r.At.Bytes || e.End.Count < r.At.Count:
		return e, ErrRewound
	case start > r.At.Bytes:
		e.Lost = before - min(before, r.At.Count)
	case r.At.Hash != "" && frame.Chain(r.At.Hash) != e.End.Hash:
		return e, ErrRewound
	}
	for skipped := (wire.Record{}); before < r.At.Count; before++ {
		e.Records.Next(&skipped)
		e.Count--
	}
	e.First, r.At = r.RecordID(before+1), e.End
	return e, nil
}

// Probe returns the call that notices what leaves a read waiting in silence: a
// log that is gone, sealed or has gone back, or whose last entries were removed.
func (r *Reader) Probe() *Call { return probeScript.call(r.keys(), r.Topic.id, r.group, r.At.Bytes) }

// Probed is Decode for a probe that has succeeded. At the end of a sealed log it is ErrSealed.
func (r *Reader) Probed(c *Call) (loss []Entry, more bool, err error) {
	end, err := parsePosition(c.result().at(0).text())
	more, sealed := c.result().at(1).text() == "1", c.result().at(2).text() == "1"
	switch {
	case err != nil:
		return nil, false, err
	case end.Bytes < r.At.Bytes || end.Count < r.At.Count || end.Bytes == r.At.Bytes && r.At.Hash != "" && end.Hash != r.At.Hash:
		return nil, false, ErrRewound
	case end.Bytes > r.At.Bytes && !more:
		loss, r.At = []Entry{{End: end, Lost: end.Count - r.At.Count}}, end
	}
	if sealed && !more {
		err = ErrSealed
	}
	return loss, more, err
}
