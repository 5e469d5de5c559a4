package wire

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

const (
	// RevisionSize is the length of the random prefix of a stored state. It is new
	// at each write, so that competing consumers can tell whether a state changed.
	RevisionSize = 8
	// MaxState bounds one stored state.
	MaxState = 64 << 20
)

// A State is a key's stored state, or its deletion if Value is nil.
type State struct {
	Key   string
	Value []byte
}

// NewRevision returns the start of a stored state.
func NewRevision() []byte { return binary.LittleEndian.AppendUint64(nil, rand.Uint64()) }

// EncodeState returns a stored state: a revision, the version of its layout, and its data.
func EncodeState(version uint, data []byte) []byte {
	return append(binary.AppendUvarint(NewRevision(), uint64(version)), data...)
}

// DecodeState reads what EncodeState wrote. What is cut short is all data.
func DecodeState(stored string) (version uint, data []byte) {
	data = []byte(stored[min(len(stored), RevisionSize):])
	v, n := binary.Uvarint(data)
	if n <= 0 {
		return 0, []byte(stored)
	}
	return uint(v), data[n:]
}

// A StateError is a state that cannot be decoded or encoded. It halts the shard.
type StateError struct {
	Key string
	Err error
}

func (e StateError) Error() string { return fmt.Sprintf("the state of key %q: %v", e.Key, e.Err) }
func (e StateError) Unwrap() error { return e.Err }
