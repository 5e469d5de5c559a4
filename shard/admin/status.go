package admin

import (
	"time"
)

// Status describes one group.
type Status struct {
	// Mode is "ordered" or "competing".
	Mode string
	// Figures are the totals of the shards and the router, or a competing group's.
	Figures
	// Members are an ordered group's live members, or the consumers that a
	// competing group has had in the last day, by name.
	Members []Member
	// Shards and Router are an ordered group's. While it crosses a reshard, each slot's shards have the numbers that they have there.
	Shards []Shard
	Router Shard
	// Outboxes are those of the topics that the group emits to. The totals include them.
	Outboxes []Outbox

	// Paused is the group's, and PublishersPaused the topic's.
	Paused, PublishersPaused bool
	// Reshard is nil unless the group has yet to cross to the topic's shards.
	Reshard *Reshard

	// LastPublished is when a frame or a plain entry last reached the topic, on Redis's clock,
	// or zero if none is known. Timers and addressed records do not count. An entry whose ID
	// is not its time of arrival counts from when a member or a call of Status first saw it.
	LastPublished time.Time
	// Silence is the time since then, or else since the topic was created.
	Silence time.Duration
}

// Live returns how many of the Members are.
func (s Status) Live() (n int) {
	for _, m := range s.Members {
		if m.Live {
			n++
		}
	}
	return n
}

// Figures say how far a group, or a part of it, has come.
type Figures struct {
	// Lag counts the records that are unread, pending, parked or in an outbox.
	Lag int64
	// Age is how long the oldest of them has been in Redis.
	Age time.Duration
	// Pending entries were delivered to a competing consumer.
	Pending int64
	// Parked records wait behind a failing or slow one of their key, or are that one.
	Parked int64
	// Dead letters were skipped, or hold one of Held keys.
	Dead, Held int64
	// Timers wait, due or not. Overdue is for how long the first has been due, but for those behind a parked record.
	Timers  int64
	Overdue time.Duration

	// The rest count from the group's start.
	Handled int64
	// Duplicates were dropped for their idempotency key.
	Duplicates int64
	// Lost records were removed by another client before they were handled.
	Lost int64
	// Refused commits came from a former owner.
	Refused int64
	// Conflicts are keys that a competing consumer had to handle again.
	Conflicts int64
	// Evicted dead letters were dropped by an earlier release, to make room for newer ones.
	Evicted int64

	// Halted is why reading has stopped until someone mends it, and Waiting
	// why it has for now. In a total they are those of the first such shard.
	Halted, Waiting string
	// Stalled is why records wait and none was committed for ten seconds, or why
	// none will be. In a total it names the first such shard. Held keys are no stall.
	Stalled string
}

// An Outbox holds what a group has emitted to a topic, until that is published.
type Outbox struct {
	Topic string
	Lag   int64
	Age   time.Duration
	// Waiting is why publishing has stopped, if it has.
	Waiting string
}

// A Member is a process of a group.
type Member struct {
	Name string
	Live bool
	// Shards is how many an ordered member owns.
	Shards int
	// These are a competing consumer's. Oldest is the age of its oldest pending entry.
	Handled, Pending int64
	Oldest           time.Duration
}

// A Shard is a group's place in one shard, or the router's in the plain stream.
type Shard struct {
	Shard int
	// Owner is a member's name, or "".
	Owner string
	Epoch int64
	Figures
}

// A Reshard says how far a group has come from its shards to the topic's.
type Reshard struct {
	From, To int
	// Finished is how many of the From shards the group has handled to their end.
	Finished int
}
