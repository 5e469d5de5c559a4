package wire

import (
	"slices"
	"time"
)

// RevisionSize is the length of the random prefix of a stored state. It is new
// at each write, so that competing consumers can tell whether a state changed.
const RevisionSize = 8

// Effects is what handlers did, and what both modes write alike.
type Effects struct {
	States  []State
	Rows    []RowChange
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
	Activity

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

// Activity is what a commit tells its observer, and does not store.
type Activity struct {
	// Failed calls, and those that were Retried after a failure.
	Failed, Retried int
	Calls           []Sample
	Arrivals        []Arrival
}

// A Sample is how long one call took. It stands for so many.
type Sample struct {
	Took      time.Duration
	Calls     int
	Addressed bool
}

// An Arrival is when some records reached Redis.
type Arrival struct {
	At      time.Time
	Records int
}

// Empty reports whether there is nothing to write but counts.
func (e *Effects) Empty() bool {
	return len(e.States)+len(e.Rows)+len(e.Outputs)+len(e.Seen)+len(e.Dead) == 0
}

// Discard takes out all that was done for some keys.
func (e *Effects) Discard(keys map[string]bool) {
	e.States = slices.DeleteFunc(e.States, func(s State) bool { return keys[s.Key] })
	e.Rows = slices.DeleteFunc(e.Rows, func(r RowChange) bool { return keys[r.Key] })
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
