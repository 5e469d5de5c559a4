package shard

import (
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// OnCommit adds a function that is told of each of the member's commits, once
// that has landed: the stuff of metrics. It holds up the shard, and may be
// called concurrently.
func OnCommit(f func(Commit)) Option {
	return func(c *config) { c.onCommit, c.Timed = append(c.onCommit, f), true }
}

// OnLease sets a function that is told when the member gains a shard, and when
// that has gone again. It may be called concurrently.
func OnLease(f func(shard int, held bool)) Option { return func(c *config) { c.onLease = f } }

// A Commit is what a member did in one shard since its commit before.
type Commit struct {
	// Shard is -1 in competing mode.
	Shard int
	// Every record of the shard up to Last is finished or parked. Its Minor
	// counts the shard's records. It is zero in competing mode.
	Last ID
	// Entries are the IDs of the records that a competing member acknowledged.
	Entries []ID

	// Handled and Failed count calls by their result. Retried ones came after a failure.
	Handled, Failed, Retried int
	// Duplicates were dropped, Lost records were missing, and Dead ones were given up on.
	Duplicates, Lost, Dead int

	// Calls and AddressedCalls say how long the handler took. Of calls that
	// take under 20 µs, one in 256 is timed and stands for the others.
	Calls, AddressedCalls []Timing
	// Latencies say how long records took from reaching Redis to this commit, on Redis's clock.
	Latencies []Timing
}

// A Timing is a duration that so many records or calls had.
type Timing struct {
	Duration time.Duration
	Count    int
}

// observe completes c, which landed at this time, and tells the observers.
func (m *member) observe(c Commit, a wire.Activity, landed time.Time) {
	c.Failed, c.Retried = a.Failed, a.Retried
	for _, s := range a.Calls {
		if s.Addressed {
			c.AddressedCalls = append(c.AddressedCalls, Timing{s.Took, s.Calls})
		} else {
			c.Calls = append(c.Calls, Timing{s.Took, s.Calls})
		}
	}
	for _, arrival := range a.Arrivals {
		c.Latencies = append(c.Latencies, Timing{max(0, landed.Sub(arrival.At)), arrival.Records})
	}
	for _, f := range m.onCommit {
		f(c)
	}
}
