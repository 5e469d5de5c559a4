package engine

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Chunk is a run of records, such as those of one frame.
type Chunk struct {
	Records wire.Records
	Numbers wire.Numbers
	Count   int
	// First is the first record's ID, and the others count up from it.
	First wire.ID
	// Tries, if not nil, gives each record an ID and a past of its own.
	Tries    []Try
	Appended time.Time
	Filter   Filter

	// End is the position after them. Lost records went missing before it.
	End  wire.Position
	Lost uint64

	// beyond counts the records that were split off, and come before End too.
	beyond int
}

// A Try is a record that may have been handed out before.
type Try struct {
	ID       wire.ID
	Attempts int
}

// A Filter tells a group's records from the others in a shard. The zero value passes all.
type Filter struct {
	Group string
	// After is the last plain entry before the group's start. It gets those of Pending, which are in order, all the same.
	After   wire.ID
	Pending []wire.ID
	// Deleted is when a group of this name was. What was addressed to it by then was meant for that one.
	Deleted wire.Micros
}

// drops reports whether a record of a frame with this time is not for the group.
func (f *Filter) drops(ext wire.Ext, appended time.Time) bool {
	if to := ext.Addressee(); to != "" {
		return f.Group != "" && (to != f.Group || wire.MicrosOf(appended) <= f.Deleted)
	}
	entry, ok := ext.Entry()
	if !ok || entry.Compare(f.After) > 0 {
		return false
	}
	_, pending := slices.BinarySearchFunc(f.Pending, entry, wire.ID.Compare)
	return !pending
}

// split leaves c its first n records, and returns a chunk of the others, rest.
func (c *Chunk) split(n int, rest wire.Records) Chunk {
	tail := *c
	tail.Records, tail.Count, tail.First, tail.Lost = rest, c.Count-n, c.try(n).ID, 0
	for range n {
		tail.Numbers.Next()
	}
	if c.Tries != nil {
		tail.Tries = c.Tries[n:]
	}
	c.Records, c.Count, c.beyond = c.Records[:len(c.Records)-len(rest)], n, tail.Count
	return tail
}

func (c *Chunk) try(i int) Try {
	if c.Tries != nil {
		return c.Tries[i]
	}
	return Try{ID: wire.ID{Major: c.First.Major, Minor: c.First.Minor + uint64(i)}}
}
