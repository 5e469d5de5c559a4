package archive

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const (
	// indexMagic starts a skippable frame of zstd, which other programs pass over.
	indexMagic   = 0x184d2a5a
	indexVersion = 1
	maxIndex     = 64 << 20
)

// An index starts each file. It tells which files can hold a row, so that few are read to find repeats.
type index struct {
	Version int `json:"version"`
	// File covers the rows of this file, and Day also those of the day's earlier ones.
	File spans `json:"file"`
	Day  spans `json:"day"`
}

// spans has a span for each major part of a record ID, which is a shard of a generation.
type spans map[uint64]span

// A span bounds the minor parts of some rows' IDs, and their times of storing in µs.
// The times tell apart the records of a topic that was created anew, and so uses its IDs again.
type span struct {
	First    uint64 `json:"first"`
	Last     uint64 `json:"last"`
	Earliest int64  `json:"earliest"`
	Latest   int64  `json:"latest"`
}

func (s spans) add(major uint64, n span) {
	if o, ok := s[major]; ok {
		n = span{min(o.First, n.First), max(o.Last, n.Last), min(o.Earliest, n.Earliest), max(o.Latest, n.Latest)}
	}
	s[major] = n
}

func (s spans) overlaps(other spans) bool {
	for major, a := range s {
		if b, ok := other[major]; ok && a.First <= b.Last && b.First <= a.Last && a.Earliest <= b.Latest && b.Earliest <= a.Latest {
			return true
		}
	}
	return false
}

func (x index) encode() []byte {
	text, _ := json.Marshal(x) // numbers always encode
	head := binary.LittleEndian.AppendUint32(nil, indexMagic)
	return append(binary.LittleEndian.AppendUint32(head, uint32(len(text))), text...)
}

// readIndex leaves r at the frame after the index.
func readIndex(r io.Reader) (x index, err error) {
	var head [8]byte
	_, err = io.ReadFull(r, head[:])
	size := binary.LittleEndian.Uint32(head[4:])
	if err == nil && (binary.LittleEndian.Uint32(head[:]) != indexMagic || size > maxIndex) {
		return x, errors.New("it is damaged, or was not written by ticklane archive")
	}
	if err == nil {
		text := make([]byte, size)
		if _, err = io.ReadFull(r, text); err == nil {
			err = json.Unmarshal(text, &x)
		}
	}
	switch {
	case errors.Is(err, io.EOF): // which callers would take for the end of the ticks
		return x, io.ErrUnexpectedEOF
	case err != nil:
		return x, fmt.Errorf("read its index: %w", err)
	case x.Version != indexVersion || x.File == nil || x.Day == nil:
		return x, fmt.Errorf("its index has version %d, and this build reads a whole one of version %d", x.Version, indexVersion)
	}
	return x, nil
}
