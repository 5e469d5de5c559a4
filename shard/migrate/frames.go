package migrate

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// An old frame is a version, a checksum and a count, and then its records. An entry's ID counts only the frames' bytes.
const oldRecordsAt, oldCountAt = 13, 9

// growth is by how much more an entry counts in format 3.
const growth = wire.EntryCost + 4

// An oldEntry is one of a shard's log.
type oldEntry struct {
	start, end wire.Position
	time       int64
	frame      []byte
}

// readPage is how many entries are read at once.
const readPage = 32

// entries yields a shard's frames, after so many bytes.
func (s shard) entries(ctx context.Context, rdb redis.UniversalClient, after uint64) iter.Seq2[oldEntry, error] {
	return func(yield func(oldEntry, error) bool) {
		for m, err := range streamEntries(ctx, rdb, s.key("log"), strconv.FormatUint(after+1, 10)+"-0") {
			text := func(name string) string {
				value, _ := m.Values[name].(string)
				return value
			}
			id, _ := wire.ParseID(m.ID) // it is Redis's own
			e := oldEntry{end: wire.Position{Bytes: id.Major, Count: id.Minor, Hash: text("h")}, time: number(text("t")), frame: []byte(text("f"))}
			e.start = wire.Position{Bytes: id.Major - min(id.Major, uint64(len(e.frame))), Count: id.Minor - min(id.Minor, uint64(number(text("n"))))}
			if text("sealed") == "" && !yield(e, err) {
				return
			}
		}
	}
}

func streamEntries(ctx context.Context, rdb redis.UniversalClient, key, from string) iter.Seq2[redis.XMessage, error] {
	return func(yield func(redis.XMessage, error) bool) {
		for more := true; more; {
			page, err := rdb.XRangeN(ctx, key, from, "+", readPage).Result()
			if err != nil {
				yield(redis.XMessage{}, err)
			}
			for _, m := range page {
				if !yield(m, nil) {
					return
				}
				from = "(" + m.ID
			}
			more = len(page) == readPage
		}
	}
}

// records returns the frame's, and false if it is damaged.
func (e oldEntry) records() (wire.Records, bool) {
	if len(e.frame) < oldRecordsAt || e.frame[0] != 1 || binary.LittleEndian.Uint64(e.frame[1:]) != xxhash.Sum64(e.frame[oldCountAt:]) {
		return nil, false
	}
	return e.frame[oldRecordsAt:], true
}

// newFrame returns the frame as format 3 has it. One that is damaged stays so, and halts its shard as it did.
func (e oldEntry) newFrame(visit func(index uint64, r wire.Record)) string {
	records, whole := e.records()
	if !whole {
		return string(e.frame) + strings.Repeat("\x00", growth-wire.EntryCost)
	}
	var b wire.Builder
	for i, r := uint64(0), (wire.Record{}); records.Next(&r); i++ {
		visit(i, r)
		b.Add(string(r.Key), r.Value, r.Ext)
	}
	return string(b.Seal(0))
}

// voidAddressee makes a record one for a group that cannot exist, and leaves its size as it is.
func voidAddressee(ext wire.Ext) {
	name := ext.Addressee()
	field := wire.Ext{}.WithAddressee(name)
	end := bytes.Index(ext, field) + len(field)
	clear(ext[end-len(name) : end])
}

func parsePosition(text string) wire.Position {
	words := append(strings.Split(text, " "), "", "")
	return wire.Position{Bytes: uint64(number(words[0])), Count: uint64(number(words[1]))}
}
