package wire

import (
	"slices"
	"strings"
	"time"
)

// RevisionSize is the length of the random prefix of a stored state. It is new
// at each write, so that competing consumers can tell whether a state changed.
const RevisionSize = 8

// Effects is what handlers did, and what both modes write alike.
type Effects struct {
	States  []State
	Rows    []Row
	Outputs map[string]Records
	Seen    []Seen
	// Repeats are the records that were dropped for their idempotency key.
	Repeats []Seen
	// Dead are the records that were given up on, so that their keys went on.
	Dead []Letter
}

// A State is a key's stored state, or its deletion if Value is nil.
type State struct {
	Key   string
	Value []byte
}

// Seen is a sight of an idempotency key.
type Seen struct {
	ID     ID // of the record
	Key    string
	Member string
	At     time.Time
}

// SeenMember spells an idempotency key as a member of a group's sorted set.
func SeenMember(key, idempotencyKey string) string {
	return string(appendField(nil, key)) + idempotencyKey
}

// Changes is what one commit of an ordered group writes.
type Changes struct {
	Effects
	// Every record up to Checkpoint is finished or parked. Last is the end of
	// the frame that holds the last of them.
	Checkpoint, Last Position
	Handled          int
	Lost             uint64

	Park   []Letter
	Unpark []ID
	// Held are those of Park that have just used up their attempts.
	Held []Letter
	// HeldKeys wait behind such a letter, with HeldRecords records in all.
	HeldKeys, HeldRecords int
	// Blocked is set while the parked records fill their budget.
	Blocked bool
	// Progress is set once the owner's first call has ended.
	Progress bool
}

// A Row is a named value under a key, or its deletion if Value is nil.
//
// Rows are the members of a sorted set, ordered by their bytes: a field with
// the key, the name with each 0x00 as 0x00 0x01, then 0x00 0x00 and the value.
type Row struct {
	Key, Name string
	Value     []byte
}

const rowNameEnd = "\x00\x00"

// RowRange returns the bounds, the upper one exclusive, of all members of a key.
func RowRange(key string) (from, to string) {
	from = string(appendField(nil, key))
	return from, from + strings.Repeat("\xff", MaxKey+1)
}

// Range returns the bounds, the upper one exclusive, of r with any value.
func (r Row) Range() (from, to string) {
	name := string(appendField(nil, r.Key)) + strings.ReplaceAll(r.Name, "\x00", "\x00\x01")
	return name + rowNameEnd, name + "\x00\x01"
}

// Member returns the stored form of r.
func (r Row) Member() string {
	from, _ := r.Range()
	return from + string(r.Value)
}

// DecodeRow reads what Row.Member wrote.
func DecodeRow(member string) Row {
	key, rest, _ := cutField([]byte(member))
	name, value, _ := strings.Cut(string(rest), rowNameEnd)
	return Row{string(key), strings.ReplaceAll(name, "\x00\x01", "\x00"), []byte(value)}
}

// Empty reports whether there is nothing to write but counts.
func (e *Effects) Empty() bool {
	return len(e.States)+len(e.Rows)+len(e.Outputs)+len(e.Seen)+len(e.Dead) == 0
}

// Discard takes out all that was done for some keys.
func (e *Effects) Discard(keys map[string]bool) {
	e.States = slices.DeleteFunc(e.States, func(s State) bool { return keys[s.Key] })
	e.Rows = slices.DeleteFunc(e.Rows, func(r Row) bool { return keys[r.Key] })
	e.Seen = slices.DeleteFunc(e.Seen, func(s Seen) bool { return keys[s.Key] })
	e.Repeats = slices.DeleteFunc(e.Repeats, func(s Seen) bool { return keys[s.Key] })
	e.Dead = slices.DeleteFunc(e.Dead, func(l Letter) bool { return keys[string(l.Key)] })
	for name, records := range e.Outputs {
		delete(e.Outputs, name)
		for r := (Record{}); records.Next(&r); {
			if !keys[string(r.Key)] {
				e.Outputs[name] = e.Outputs[name].Append(string(r.Key), r.Value, r.Ext)
			}
		}
	}
}
