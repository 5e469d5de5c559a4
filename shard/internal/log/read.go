package log

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// One read of every shard fetches readAhead bytes, but at most 8 full frames of each. One that
// goes by the number of frames asks for at least 2.
const readAhead = 8 << 20

// An Entry is a frame as it lies in a stream.
type Entry struct {
	// Records may be fewer than the frame's, if a checkpoint lay inside it, and
	// none, if the entry only stands for a loss at the stream's end.
	Records wire.Records
	Numbers wire.Numbers
	Count   int
	// First is the ID of the first of Records, and the others count up from it.
	First    wire.ID
	Appended time.Time
	End      wire.Position
	// Lost is how many records were removed, unread, before this entry.
	Lost uint64
}

// Next moves the first record into r, and returns its ID and its serial.
func (e *Entry) Next(r *wire.Record) (id wire.ID, serial wire.Serial, ok bool) {
	if !e.Records.Next(r) {
		return id, serial, false
	}
	id, e.First.Minor, e.Count = e.First, e.First.Minor+1, e.Count-1
	return id, e.Numbers.Next(), true
}

// A Reader is a place in a stream. It makes the calls that read on from there, which
// change nothing in Redis, and checks their replies. A reply must be for its present place.
type Reader struct {
	Stream
	At wire.Position
	// These are spelt once.
	key, name string
	window    int
	// narrow is set while the frames may be too large to fetch several in time.
	narrow bool
}

// Reader starts at a position.
func (s Stream) Reader(at wire.Position) *Reader {
	return &Reader{Stream: s, At: at, key: s.Key(), name: s.Name(), window: min(readAhead/s.Shards, 8*wire.FrameSize)}
}

func (r *Reader) after() string { return wire.ID{Major: r.At.Bytes + 1}.String() }

// Range returns the call that fetches a window of bytes. It finds nothing if the
// next frame is larger than that, or after a gap: Next does.
func (r *Reader) Range() *resp.Call {
	c := resp.Command("XRANGE", r.key, r.after(), wire.ID{Major: r.At.Bytes + uint64(r.window), Minor: wire.MaxID.Minor}.String(), "COUNT", script.Page)
	c.Size = r.window
	return c
}

// Next returns the call that fetches a few entries.
func (r *Reader) Next() *resp.Call {
	return resp.Command("XRANGE", r.key, r.after(), "+", "COUNT", r.count())
}

// Failed enters the outcome of a read. After a time-out, r asks for less.
func (r *Reader) Failed(err error) { r.narrow = r.narrow || errors.Is(err, os.ErrDeadlineExceeded) }

func (r *Reader) count() int {
	if r.narrow {
		return 1
	}
	return max(r.window/wire.FrameSize, 2)
}

// A Tail is one read like Next for several readers of a slot, and for the slot's news.
type Tail struct {
	*resp.Call
	readers []*Reader
	news    string
}

// NewTail returns one whose news are those after an entry.
func NewTail(readers []*Reader, newsKey, newsAfter string) Tail {
	count := 1
	if len(readers) > 0 {
		count = slices.MinFunc(readers, func(a, b *Reader) int { return a.count() - b.count() }).count()
	}
	c := resp.CommandAt(newsKey, append(make([]any, 0, 6+2*len(readers)), "XREAD", "COUNT", count, "STREAMS", newsKey)...)
	for _, r := range readers {
		c.Args = append(c.Args, &r.key)
	}
	c.Args = append(c.Args, newsAfter)
	for _, r := range readers {
		c.Args = append(c.Args, r.after())
	}
	return Tail{c, readers, newsKey}
}

// Wait returns a call that holds t back, in one pipeline, until it would find something or a time has
// passed. A blocking read alone would not do: up to Redis 7.0 it gives only the stream that has ended its wait.
func (t Tail) Wait(block time.Duration) *resp.Call {
	c := resp.CommandAt(t.news, slices.Concat(resp.Args{"XREAD", "COUNT", 1, "BLOCK", max(1, block.Milliseconds())}, t.Args[3:])...)
	c.Block = block
	return c
}

// Each visits the readers that have a part in the reply. It returns the ID of the latest news, if there are any.
func (t Tail) Each(visit func(index int, reply resp.Reply)) (news string) {
	replies := make(map[string]resp.Reply, t.Reply.Len())
	for stream, reply := range t.Reply.Pairs() {
		replies[stream] = reply
	}
	for i, r := range t.readers {
		if reply, ok := replies[r.key]; ok {
			visit(i, reply)
		}
	}
	entries := replies[t.news]
	return entries.At(entries.Len() - 1).At(0).Text()
}

// Decode moves r over a reply's entries. Those before one that is corrupt come
// with the error. More says that a backlog is likely.
func (r *Reader) Decode(reply resp.Reply) (entries []Entry, more bool, err error) {
	entries = make([]Entry, 0, reply.Len())
	start := r.At.Bytes
	for stored := range reply.Items() {
		entry, err := r.decode(ItemOf(stored))
		if err != nil {
			return entries, false, err
		}
		entries = append(entries, entry)
	}
	if len(entries) > 0 && r.At.Bytes-start < uint64(2*wire.FrameSize*len(entries)) {
		r.narrow = false
	}
	return entries, len(entries) >= r.count() || r.At.Bytes-start >= uint64(r.window/3), nil
}

// readEntry returns an item of a stream, the hash of the position before it, and what it has cost.
func readEntry(stream string, it Item) (e Entry, previous string, cost uint64, err error) {
	e = Entry{End: wire.Position{Bytes: it.ID.Major, Count: it.ID.Minor}}
	header, text := wire.ParseHeader(it.Fields.At(1).Text()), it.Fields.At(3).Text()
	frame := wire.Frame(unsafe.Slice(unsafe.StringData(text), len(text))) // it is only read
	e.First, e.Appended, e.End.Hash = header.First, header.Appended.Time(), header.Hash
	cost, err = uint64(len(frame)+wire.EntryCost), frame.Verify()
	if err == nil && (e.End.Bytes < cost || e.End.Count < uint64(frame.Count())) {
		err = errors.New("the frame is larger than the entry's ID allows")
	}
	if err != nil {
		return e, "", 0, fault.CorruptError{Err: fmt.Errorf("entry %s of %s: %w", it.ID, stream, err)}
	}
	e.Records, e.Numbers, e.Count = frame.Records(), frame.Numbers(), frame.Count()
	return e, header.Previous, cost, nil
}

func (r *Reader) decode(it Item) (Entry, error) {
	e, previous, cost, err := readEntry(r.key, it)
	if err != nil {
		return e, err
	}
	start, before := e.End.Bytes-cost, e.End.Count-uint64(e.Count)
	switch {
	case start < r.At.Bytes || e.End.Count < r.At.Count:
		return e, fault.ErrRewound
	case start > r.At.Bytes:
		e.Lost = before - min(before, r.At.Count)
	case previous != r.At.Hash:
		return e, fault.ErrRewound
	}
	for ; before < r.At.Count; before++ {
		e.Next(&wire.Record{})
	}
	r.At = e.End
	return e, nil
}
