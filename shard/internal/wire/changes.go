package wire

import (
	"cmp"
	"slices"
	"time"
)

// Effects is what handlers did, and what both modes write alike.
type Effects struct {
	States  []State
	Rows    []RowChange
	Outputs map[Output]Records
	Timers  []TimerChange
	Seen    []Seen
	// Repeats are the records that were dropped for their idempotency key.
	Repeats []Seen
	// Dead are the records that were given up on, so that their keys went on.
	Dead []Message
	// Growth is about how many more bytes all this stores than the records had that have led to it.
	Growth int
}

// An Output is a log beside a group's commits.
type Output struct {
	Name string
	Kind OutputKind
}

// An OutputKind tells an output from the outboxes, whose records are moved elsewhere. It comes
// before the name in keys. No escaped name begins with one.
type OutputKind string

// The outboxes are named after where their records go.
const (
	ToTopic  OutputKind = "@"
	ToOutput OutputKind = "@@"
	// ToStream has the fields of plain entries as its values.
	ToStream OutputKind = "@@@"
)

// Compare orders outputs by name, and outboxes last.
func (o Output) Compare(other Output) int {
	return cmp.Or(cmp.Compare(o.Kind, other.Kind), cmp.Compare(o.Name, other.Name))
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

	// Unpark comes first, and so has those too that Park stores anew.
	Unpark []Ref
	Park   []Message
	// Held are those of Park that have just used up their attempts.
	Held []Message
	Parked
	// TimerCount is how many timers wait in the shard.
	TimerCount int
	// Answered are the inbox's requests that these changes carry out.
	Answered []Ref
	// Progress is set once the owner has shown that the shard's records do not kill it.
	Progress bool
	// Divisible is set if they are large, and a frugal engine would make smaller ones.
	Divisible bool
}

// Parked describes all of a shard's parked records.
type Parked struct {
	// HeldKeys wait behind a message that has used up its attempts, with HeldRecords records in all.
	HeldKeys, HeldRecords int
	// HeldSince is when the oldest of those reached Redis, and Since the oldest of the others. They are 0 for none.
	HeldSince, Since Micros
	// Jammed is set if the held ones alone fill the budget.
	Jammed bool
}

// Plain stands for the plain stream where a shard's number is asked for.
const Plain = -1

// A Report is what a member tells its user of a commit that has landed.
type Report struct {
	Shard int
	// Housekeeping is set if it tells only of entries that are lost or dead, and of no handler's work.
	Housekeeping bool
	// Offset counts the records up to an ordered commit's checkpoint, and Entries are what a competing one acknowledged.
	Offset                    uint64
	Entries                   []ID
	Handled, Duplicates, Lost int
	Dead                      []Message
	Activity
	// Landed is on Redis's clock.
	Landed time.Time
}

// Report describes c, once that has landed.
func (c *Changes) Report(shard int, landed time.Time) Report {
	return Report{
		Shard: shard, Offset: c.Checkpoint.Count, Handled: c.Handled, Duplicates: len(c.Repeats),
		Lost: int(c.Lost), Dead: slices.Concat(c.Held, c.Dead), Activity: c.Activity, Landed: landed,
	}
}

// Activity is what a commit tells its observer, and does not store.
type Activity struct {
	// Failed calls, and those that were Retried after a failure.
	Failed, Retried int
	Calls           []Sample
	Arrivals        []Arrival
	// BatchFailure says why a whole batch has failed, if one has.
	BatchFailure string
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
	e.Dead = slices.DeleteFunc(e.Dead, func(l Message) bool { return keys[string(l.Key)] })
	for name, records := range e.Outputs {
		delete(e.Outputs, name)
		for r := (Record{}); records.Next(&r); {
			key := string(r.Key)
			if from, emitted := r.Ext.Emitter(); emitted {
				key = from.Key
			}
			if !keys[key] {
				e.Outputs[name] = e.Outputs[name].Append(string(r.Key), r.Value, r.Ext)
			}
		}
	}
}
