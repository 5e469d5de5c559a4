package wire

import (
	"strconv"
	"strings"
)

// A Position is a place in a shard's stream. An entry's ID is "Bytes-Count" of
// the position at its end, so a range of IDs is a range of bytes.
type Position struct {
	// Bytes is what all entries up to here have cost: see EntryCost.
	Bytes uint64
	// Count is the number of records up to here. In a checkpoint it may run on
	// into the frame that starts at Bytes.
	Count uint64
	// Hash is that of the append which has led to Bytes. It covers all of the slot's earlier ones.
	Hash string
}

// EntryCost is about what Redis needs for an entry, beside its frame.
const EntryCost = 72

// EntryID returns the ID of the entry that ends at p.
func (p Position) EntryID() ID { return ID{p.Bytes, p.Count} }

// String returns the stored form of p: its entry's ID, a space and its hash.
func (p Position) String() string { return p.EntryID().String() + " " + p.Hash }

// CutPosition reads what String wrote, and returns the words that follow. A missing position is the start.
func CutPosition(text string) (p Position, rest string) {
	id, rest, _ := strings.Cut(text, " ")
	bytes, count, _ := strings.Cut(id, "-")
	p.Bytes, _ = strconv.ParseUint(bytes, 10, 64)
	p.Count, _ = strconv.ParseUint(count, 10, 64)
	p.Hash, rest, _ = strings.Cut(rest, " ")
	return p, rest
}
