package task

import (
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Progress is how far a shard, the router or a competing group has come.
type Progress struct {
	Shard int
	// Stream is the shard's name in its log, and Read how many of its records lie before the checkpoint.
	Stream string
	Read   int64
	// Unread records are after the checkpoint, or pending. Age is that of the first, and First its ID if it is a plain entry.
	Unread int64
	First  wire.ID
	Age    time.Duration
	// Quiet is the time since the last commit, to within a second.
	Quiet time.Duration
	// Pending entries are a competing group's, and part of Unread.
	Pending int64
	// HeldRecords are those of Parked that wait behind one of HeldKeys dead letters.
	Parked, HeldKeys, HeldRecords int64
	// These are as in [wire.Parked]. They are 0 too until an owner has counted.
	ParkedSince, HeldSince wire.Micros
	Jammed                 bool
	// Dead letters were skipped, and Inbox requests wait for the owner.
	Dead, Inbox int64
	// InboxSince is when the first of a plain reader's was added.
	InboxSince wire.Micros
	// Timers wait. The first of them whose key has no parked record is due at Due, or Never.
	Timers   int64
	Due, Now wire.Micros

	// These count from the task's start.
	Handled, Duplicates, Lost, Refused, Conflicts, Evicted int64

	// Halted and Waiting say why the task stands still.
	Halted, Waiting string

	// Finished is set if the shard waits only for the others of its slot to cross.
	Finished bool

	// Feed is that of what it reads.
	Feed Feed
}

// Settled reports whether a shard has no request, and no parked record up to a time but those that are held.
func (p Progress) Settled(by wire.Micros) bool {
	return p.Inbox == 0 && (p.Parked == p.HeldRecords || p.ParkedSince > by)
}

// Oldest returns the age of the first record that is unfinished in any way.
func (p Progress) Oldest() time.Duration {
	age := p.Age
	for _, since := range []wire.Micros{p.ParkedSince, p.HeldSince, p.InboxSince} {
		if since > 0 {
			age = max(age, p.Now.Time().Sub(since.Time()))
		}
	}
	return age
}

// Overdue returns for how long the first timer has been due.
func (p Progress) Overdue() time.Duration {
	return time.Duration(max(0, p.Now-p.Due)) * time.Microsecond
}

// StallAfter is how long records may wait without a commit before that is a stall.
const StallAfter = 10 * time.Second

// Stall returns why the task has work and makes no progress, or "".
func (p Progress) Stall() string {
	switch waited := p.Age >= StallAfter || p.Parked > p.HeldRecords; {
	case p.Halted != "":
		return "halted: " + p.Halted
	case p.Quiet < StallAfter || !waited && p.Overdue() < StallAfter:
		return ""
	case p.Waiting != "":
		return p.Waiting
	case !waited:
		return "timers have been due for over " + StallAfter.String() + ", and nothing was committed"
	case p.Unread == 0:
		return "records wait behind calls that fail or have not returned"
	}
	return "records have waited for over " + StallAfter.String() + ", and nothing was committed"
}
