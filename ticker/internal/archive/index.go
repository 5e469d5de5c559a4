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
	indexVersion = 2
	maxIndex     = 64 << 20
)

// An index starts each file. It tells which files can hold a row, so that few are read to find repeats.
type index struct {
	Version int `json:"version"`
	// File covers the rows of this file, and Day also those of the day's earlier ones.
	File spans `json:"file"`
	Day  spans `json:"day"`
}

func (x index) encode() []byte {
	text, _ := json.Marshal(x) // numbers always encode
	head := binary.LittleEndian.AppendUint32(nil, indexMagic)
	return append(binary.LittleEndian.AppendUint32(head, uint32(len(text))), text...)
}

// decode also reads version 1, whose spans were of IDs. Only their times are of use.
func (x *index) decode(text []byte) error {
	if err := json.Unmarshal(text, x); err != nil || x.Version != 1 {
		return err
	}
	var old struct {
		File, Day map[string]struct{ Latest int64 }
	}
	err := json.Unmarshal(text, &old)
	for _, s := range old.File {
		x.File.Until = max(x.File.Until, s.Latest)
	}
	for _, s := range old.Day {
		x.Day.Until = max(x.Day.Until, s.Latest)
	}
	x.Version = indexVersion
	return err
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
			err = x.decode(text)
		}
	}
	switch {
	case errors.Is(err, io.EOF): // which callers would take for the end of the ticks
		return x, io.ErrUnexpectedEOF
	case err != nil:
		return x, fmt.Errorf("read its index: %w", err)
	case x.Version != indexVersion:
		return x, fmt.Errorf("its index has version %d, and this build reads up to %d", x.Version, indexVersion)
	}
	return x, nil
}
