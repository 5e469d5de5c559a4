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

// A Header is the first field of a stream's entry, whose second is a frame.
type Header struct {
	// First is the ID of the frame's first record.
	First ID
	// Previous is the Hash of the position before the entry, and Hash that of the one after.
	Previous, Hash string
	Appended       Micros
}

func (h Header) String() string {
	return h.First.String() + " " + h.Previous + " " + h.Hash + " " + strconv.FormatInt(int64(h.Appended), 10)
}

// ParseHeader reads what String wrote. What is missing is zero.
func ParseHeader(text string) (h Header) {
	first, text, _ := strings.Cut(text, " ")
	h.First, _ = ParseID(first)
	h.Previous, text, _ = strings.Cut(text, " ")
	h.Hash, text, _ = strings.Cut(text, " ")
	appended, _ := strconv.ParseInt(text, 10, 64)
	h.Appended = Micros(appended)
	return h
}
