package shard

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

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
func OnLease(f func(shard int, held bool)) Option { return func(c *config) { c.member.OnLease = f } }

// A Commit is what a member did in one shard since its commit before.
type Commit struct {
	// Shard is -1 in competing mode.
	Shard int
	// Offset is how many of the shard's records are finished or parked, since the last reshard. It is 0 in competing mode.
	Offset uint64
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

// A DeadLetter is a record that has used up its attempts, or an entry that
// could not be decoded.
type DeadLetter struct {
	ID       ID
	Key      string
	Attempts int
	// Err is the last failure.
	Err error
	// Held is set if the key waits for the record, rather than going on without it.
	Held bool
}

// An observer tells the log and the user's functions of a member's commits.
type observer struct {
	log      *zap.Logger
	onDead   func(DeadLetter)
	onCommit []func(Commit)
}

func (o observer) report(r wire.Report) {
	if r.Lost > 0 {
		from := fmt.Sprint("shard ", r.Shard)
		if r.Shard < 0 {
			from = "the plain stream"
		}
		o.log.Error("data was lost: another client removed records before they were handled", zap.Int("records", r.Lost), zap.String("from", from))
	}
	for _, m := range r.Dead {
		o.log.Error("record is dead", zap.Stringer("id", m.ID), zap.ByteString("key", m.Key),
			zap.Int("attempts", m.Attempts), zap.Bool("key_held", m.Held), zap.String("reason", m.Reason))
		if o.onDead != nil {
			o.onDead(DeadLetter{ID: m.ID, Key: string(m.Key), Attempts: m.Attempts, Err: cmp.Or(m.Cause, errors.New(m.Reason)), Held: m.Held})
		}
	}
	if r.Housekeeping || len(o.onCommit) == 0 {
		return
	}
	c := Commit{
		Shard: r.Shard, Offset: r.Offset, Entries: r.Entries, Handled: r.Handled, Failed: r.Failed, Retried: r.Retried,
		Duplicates: r.Duplicates, Lost: r.Lost, Dead: len(r.Dead),
	}
	for _, s := range r.Calls {
		if s.Addressed {
			c.AddressedCalls = append(c.AddressedCalls, Timing{s.Took, s.Calls})
		} else {
			c.Calls = append(c.Calls, Timing{s.Took, s.Calls})
		}
	}
	for _, arrival := range r.Arrivals {
		c.Latencies = append(c.Latencies, Timing{max(0, r.Landed.Sub(arrival.At)), arrival.Records})
	}
	for _, f := range o.onCommit {
		f(c)
	}
}
