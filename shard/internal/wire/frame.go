package wire

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// A Frame is the content of one log entry. Numbers are little-endian.
//
//	1 byte   version
//	8 bytes  xxh64 of all that follows
//	4 bytes  number of records
//	         the records
type Frame []byte

const (
	frameVersion = 1
	sumAt        = 1
	countAt      = 9
	recordsAt    = 13

	// FrameSize is the size past which a frame takes no further record.
	FrameSize = 64 << 10
)

// A Builder packs records into a frame. The zero value is empty.
type Builder struct {
	buf   Records
	count int
}

// Add packs a record and returns by how many bytes the frame grew.
func (b *Builder) Add(key string, value []byte, ext Ext) int {
	before := len(b.buf)
	if before == 0 {
		b.buf = append(b.buf, make([]byte, recordsAt)...)
	}
	b.buf = b.buf.Append(key, value, ext)
	b.count++
	return len(b.buf) - before
}

// Full reports whether the frame has reached FrameSize.
func (b *Builder) Full() bool { return len(b.buf) >= FrameSize }

// Seal returns the frame, which must have a record. It is valid until Reset.
func (b *Builder) Seal() Frame {
	f := Frame(b.buf)
	f[0] = frameVersion
	binary.LittleEndian.PutUint32(f[countAt:], uint32(b.count))
	binary.LittleEndian.PutUint64(f[sumAt:], xxhash.Sum64(f[countAt:]))
	return f
}

// Reset empties b and keeps its memory.
func (b *Builder) Reset() { b.buf, b.count = b.buf[:0], 0 }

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
		frames, records = append(frames, b.Seal()), rest
	}
	return frames
}

// Verify checks a frame that was read back. The other methods rely on it.
func (f Frame) Verify() error {
	switch {
	case len(f) > 0 && f[0] != frameVersion:
		return fmt.Errorf("the frame has version %d, and this build reads only %d", f[0], frameVersion)
	case len(f) < recordsAt:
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

// Count returns the number of records.
func (f Frame) Count() int { return int(binary.LittleEndian.Uint32(f[countAt:])) }

// Records returns the frame's records.
func (f Frame) Records() Records { return Records(f[recordsAt:]) }

// Checksum returns the frame's checksum in hex.
func (f Frame) Checksum() string { return hex.EncodeToString(f[sumAt:countAt]) }

// Chain returns a log's hash after f is appended, given the one before.
// It uses SHA-1 because that is the hash that Redis's Lua has.
func (f Frame) Chain(hash string) string {
	sum := sha1.Sum([]byte(hash + f.Checksum()))
	return hex.EncodeToString(sum[:8])
}
