package store

import (
	"context"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A task's timers are a hash by key, beside the states. The sorted set due only says when to look at a key.

func (k Task) addTimers(c *Call, changes []wire.TimerChange) {
	var set, due, emptied Args
	for i := range changes {
		t := &changes[i]
		if len(t.Timers) == 0 {
			emptied.add(&t.Key)
		} else {
			set.add(&t.Key, t.Timers.Encode())
			due.add(int64(t.Wake), &t.Key)
			c.Size += t.Timers.Size()
		}
	}
	c.write("HSET", k.key(partTimers), set...)
	c.write("HDEL", k.key(partTimers), emptied...)
	c.write("ZADD", k.key(partDue), due...)
	c.write("ZREM", k.key(partDue), emptied...)
}

// Due returns the first keys that are to be woken by a time, and when the next one is.
func (k Task) Due(ctx context.Context, by wire.Micros) (keys []string, next wire.Micros, err error) {
	bound := strconv.FormatInt(int64(by), 10)
	due := command("ZRANGE", k.key(partDue), "-inf", bound, "BYSCORE", "LIMIT", 0, page)
	later := command("ZRANGE", k.key(partDue), "("+bound, "+inf", "BYSCORE", "LIMIT", 0, 1, "WITHSCORES")
	err, next = k.Topic.run(ctx, due, later), wire.Never
	for _, score := range later.Reply.pairs() {
		next = wire.Micros(score.int())
	}
	if due.Reply.len() == page {
		next = by
	}
	return due.Reply.texts(), next, err
}

// Clock returns a call whose reply is the time on the task's server.
func (k Task) Clock() *Call { return commandAt(k.Key(), "TIME") }

// Time reads the outcome of a call of Clock.
func (c *Call) Time() time.Time { return c.Reply.time() }

// A Routing is how far the router had come at some time, and the length of a log after that.
type Routing struct {
	Measure
	Count  uint64
	Sealed bool
	// Now is on the log's server.
	Now time.Time
}

// Routing reads the log's length, after a measure. An output has no plain stream, and its measure is zero.
func (l Log) Routing(ctx context.Context, m Measure) (r Routing, err error) {
	r.Measure = m
	clock, head := commandAt(l.Key(), "TIME"), command("HMGET", l.Topic.shard(l.Shard).key(partHead), "count", "sealed")
	err = l.Topic.run(ctx, clock, head)
	if r.Count, r.Sealed, r.Now = uint64(head.Reply.at(0).int()), !head.Reply.at(1).isNil(), clock.Time(); l.Topic.IsOutput {
		r.At = r.Now
	}
	return r, err
}
