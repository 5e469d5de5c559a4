package store

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	probeScript = newScript("probe", "log")
	seekScript  = newScript("seek", "log")
)

const (
	// A member reads ahead by readAhead bytes if it owns every shard, but by
	// 2 to 8 frames a shard.
	readAhead = 8 << 20
	// block is how long a read waits, and how often the log is probed.
	block = 2 * time.Second
	// slack is how much longer a blocking read may take before the server counts as gone.
	slack = 2 * time.Second
)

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

// A Reader follows a shard's log. A read changes nothing in Redis.
type Reader struct {
	lane   Lane
	stream string
	at     wire.Position
	frames int
	behind bool
	probed time.Time
}

// Reader starts at a checkpoint.
func (l Lane) Reader(at wire.Position) *Reader {
	frames := min(max(readAhead/wire.FrameSize/l.Topic.Shards(), 2), 8)
	return &Reader{lane: l, stream: l.Topic.shard(l.Shard).key(partLog), at: at, frames: frames, behind: true, probed: time.Now()}
}

// Browse returns a Reader of a shard that belongs to no group, from a time on,
// and where the log ends now.
func (t *Topic) Browse(ctx context.Context, shard int, from time.Time) (r *Reader, end wire.Position, err error) {
	reply, err := t.run(ctx, seekScript.call(t.logKeys(shard), t.id, max(0, from.UnixMicro())))
	if err != nil {
		return nil, end, err
	}
	at, errAt := parsePosition(reply[0])
	end, errEnd := parsePosition(reply[1])
	return Lane{Topic: t, Shard: shard}.Reader(at), end, errors.Join(errAt, errEnd)
}

// Reached reports whether r has read up to a position.
func (r *Reader) Reached(p wire.Position) bool { return r.at.Bytes >= p.Bytes }

// Read returns the next entries, or none after a while. Those before one that
// is corrupt come with the error. At the end of a sealed log it is ErrSealed.
func (r *Reader) Read(ctx context.Context) (entries []Entry, err error) {
	if time.Since(r.probed) >= block {
		r.probed = time.Now()
		if entries, err = r.probe(ctx); len(entries) > 0 || err != nil {
			return entries, err
		}
	}
	messages, err := r.fetch(ctx)
	for _, m := range messages {
		if text(m, "sealed") != "" {
			r.probed = time.Time{} // the next Read finds out
			break
		}
		entry, err := r.decode(m)
		if err != nil {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, err
}

// fetch reads by bytes while there is a backlog, and else waits for a few entries.
func (r *Reader) fetch(ctx context.Context) ([]redis.XMessage, error) {
	rdb := r.lane.Topic.rdb
	after := wire.ID{Major: r.at.Bytes, Minor: 1<<64 - 1}
	if r.behind {
		window := uint64(r.frames * wire.FrameSize)
		from, to := wire.ID{Major: r.at.Bytes + 1}, wire.ID{Major: r.at.Bytes + window, Minor: after.Minor}
		messages, err := rdb.XRangeN(ctx, r.stream, from.String(), to.String(), page).Result()
		r.behind = len(messages) >= r.frames/2
		if len(messages) > 0 || err != nil {
			return messages, err
		}
	}
	messages, err := readStream(ctx, rdb, r.stream, after.String(), r.frames, block)
	r.behind = len(messages) == r.frames
	return messages, err
}

func readStream(ctx context.Context, rdb redis.Cmdable, stream, after string, count int, block time.Duration) ([]redis.XMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, block+slack)
	defer cancel()
	return messagesOf(rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{stream, after}, Count: int64(count), Block: block}))
}

func messagesOf(cmd *redis.XStreamSliceCmd) ([]redis.XMessage, error) {
	streams, err := cmd.Result()
	if errors.Is(err, redis.Nil) || err == nil && len(streams) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return streams[0].Messages, nil
}

func text(m redis.XMessage, field string) string {
	s, _ := m.Values[field].(string)
	return s
}

func (r *Reader) decode(m redis.XMessage) (Entry, error) {
	id, err := wire.ParseID(m.ID)
	stored := text(m, "f")
	frame := wire.Frame(unsafe.Slice(unsafe.StringData(stored), len(stored))) // the reply is ours alone
	if err == nil {
		err = frame.Verify()
	}
	if err == nil && (id.Major < uint64(len(frame)) || id.Minor < uint64(frame.Count())) {
		err = errors.New("the frame is larger than the entry's ID allows")
	}
	if err != nil {
		return Entry{}, CorruptError{fmt.Errorf("entry %s of %s: %w", m.ID, r.stream, err)}
	}
	e := Entry{
		Records: frame.Records(), Count: frame.Count(),
		Appended: time.UnixMicro(number(text(m, "t"))),
		End:      wire.Position{Bytes: id.Major, Count: id.Minor, Hash: text(m, "h")},
	}
	start, before := e.End.Bytes-uint64(len(frame)), e.End.Count-uint64(e.Count)
	switch {
	case start < r.at.Bytes || e.End.Count < r.at.Count:
		return Entry{}, ErrRewound
	case start > r.at.Bytes:
		e.Lost = before - min(before, r.at.Count)
	case r.at.Hash != "" && frame.Chain(r.at.Hash) != e.End.Hash:
		return Entry{}, ErrRewound
	}
	for skipped := (wire.Record{}); before < r.at.Count; before++ {
		e.Records.Next(&skipped)
		e.Count--
	}
	e.First, r.at = r.lane.RecordID(before+1), e.End
	return e, nil
}

// RecordID numbers a shard's records from 1. A later generation has higher
// IDs, so that they can go on rising for a key that changes its shard.
func (l Lane) RecordID(n uint64) wire.ID {
	return wire.ID{Major: uint64(l.Topic.generation*10000 + l.Shard), Minor: n}
}

// probe notices what leaves a read waiting in silence: a log that is gone, sealed
// or has gone back, or whose last entries were removed.
func (r *Reader) probe(ctx context.Context) ([]Entry, error) {
	l, t := r.lane, r.lane.Topic
	reply, err := t.run(ctx, probeScript.call(t.logKeys(l.Shard), t.id, l.groupName(), r.at.Bytes))
	if err != nil {
		return nil, err
	}
	end, err := parsePosition(reply[0])
	more := reply[1] == "1"
	switch {
	case err != nil:
		return nil, err
	case end.Bytes < r.at.Bytes || end.Count < r.at.Count || end.Bytes == r.at.Bytes && r.at.Hash != "" && end.Hash != r.at.Hash:
		return nil, ErrRewound
	case end.Bytes > r.at.Bytes && !more:
		loss := Entry{End: end, Lost: end.Count - r.at.Count}
		r.at = end
		return []Entry{loss}, nil
	case reply[2] == "1" && !more:
		return nil, ErrSealed
	}
	return nil, nil
}
