package wire

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// A Frame is the content of one log entry. Numbers are little-endian.
//
//	1 byte   version
//	8 bytes  xxh64 of all that follows
//	4 bytes  number of records
//	4 bytes  their size
//	         the records
//	8 bytes  their source, if a publisher has numbered them
//	         and then for each a uvarint: its number, less that of the one before
type Frame []byte

const (
	frameVersion = 2
	sumAt        = 1
	countAt      = 9
	sizeAt       = 13
	recordsAt    = 17

	// FrameSize is the size past which a frame takes no further record.
	FrameSize = 64 << 10
)

// A Builder packs records into a frame. The zero value is empty.
type Builder struct {
	buf   Records
	count int
	steps []byte
	last  uint64
}

// Add packs a record and returns its size.
func (b *Builder) Add(key string, value []byte, ext Ext) int {
	if len(b.buf) == 0 {
		b.buf = append(b.buf, make([]byte, recordsAt)...)
	}
	before := len(b.buf)
	b.buf = b.buf.Append(key, value, ext)
	b.count++
	return len(b.buf) - before
}

// Number gives the last record its number in its source. All of a frame's records have one, or none.
func (b *Builder) Number(n uint64) { b.steps, b.last = binary.AppendUvarint(b.steps, n-b.last), n }

// Empty reports whether b has no record.
func (b *Builder) Empty() bool { return b.count == 0 }

// Full reports whether the frame has reached FrameSize.
func (b *Builder) Full() bool { return len(b.buf) >= FrameSize }

// Seal returns the frame, which must have a record. It is valid until Reset, which must come next.
func (b *Builder) Seal(source uint64) Frame {
	size := len(b.buf) - recordsAt
	if len(b.steps) > 0 {
		b.buf = append(binary.LittleEndian.AppendUint64(b.buf, source), b.steps...)
	}
	f := Frame(b.buf)
	f[0] = frameVersion
	binary.LittleEndian.PutUint32(f[countAt:], uint32(b.count))
	binary.LittleEndian.PutUint32(f[sizeAt:], uint32(size))
	binary.LittleEndian.PutUint64(f[sumAt:], xxhash.Sum64(f[countAt:]))
	return f
}

// Reset empties b and keeps its memory.
func (b *Builder) Reset() { *b = Builder{buf: b.buf[:0], steps: b.steps[:0]} }

// Pack divides records among as many frames as they need.
func Pack(records Records) (frames []Frame) {
	for len(records) > 0 {
		var b Builder
		rest := records
		for r := (Record{}); recordsAt+len(records)-len(rest) < FrameSize && rest.Next(&r); {
			b.count++
		}
		size := len(records) - len(rest)
		b.buf = append(make(Records, recordsAt, recordsAt+size), records[:size]...)
		frames, records = append(frames, b.Seal(0)), rest
	}
	return frames
}

// Verify checks a frame that was read back. The other methods rely on it.
func (f Frame) Verify() error {
	switch {
	case len(f) > 0 && f[0] != frameVersion:
		return fmt.Errorf("the frame has version %d, and this build reads only %d", f[0], frameVersion)
	case len(f) < recordsAt || uint64(len(f)) < f.end():
		return errors.New("the frame is cut short")
	case binary.LittleEndian.Uint64(f[sumAt:]) != xxhash.Sum64(f[countAt:]):
		return errors.New("the frame does not match its checksum")
	}
	var r Record
	records, count := f.Records(), 0
	for records.Next(&r) {
		count++
	}
	if len(records) > 0 || count != f.Count() {
		return fmt.Errorf("the frame announces %d records, but has %d and %d bytes more", f.Count(), count, len(records))
	}
	return nil
}

func (f Frame) end() uint64 { return recordsAt + uint64(binary.LittleEndian.Uint32(f[sizeAt:])) }

// Count returns the number of records.
func (f Frame) Count() int { return int(binary.LittleEndian.Uint32(f[countAt:])) }

// Records returns the frame's records.
func (f Frame) Records() Records { return Records(f[recordsAt:f.end()]) }

// Numbers returns the records' places in their source.
func (f Frame) Numbers() Numbers {
	rest := f[f.end():]
	if len(rest) < 8 {
		return Numbers{}
	}
	return Numbers{Serial{Source: binary.LittleEndian.Uint64(rest)}, rest[8:]}
}

// A Serial is a record's place among those of its publisher. It is zero if no publisher has numbered the record.
type Serial struct{ Source, Number uint64 }

// Numbers are the serials of some records.
type Numbers struct {
	last  Serial
	steps []byte
}

// Next returns that of the next record.
func (n *Numbers) Next() Serial {
	if len(n.steps) > 0 && n.steps[0] < 0x80 {
		n.last.Number, n.steps = n.last.Number+uint64(n.steps[0]), n.steps[1:]
	} else if step, size := binary.Uvarint(n.steps); size > 0 {
		n.last.Number, n.steps = n.last.Number+step, n.steps[size:]
	}
	return n.last
}
