package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	receiveScript = newScript("receive")
	advanceScript = newScript("advance")
)

// Copy copies a finished task to the tasks of the next generation, and moves
// the group there if it was the last to be copied. Every process that does so
// writes the same, and none can once the new tasks are in use.
func (k Task) Copy(ctx context.Context) error {
	t, g := k.Topic, k.group
	now, err := t.FinishReshard(ctx)
	if err != nil {
		return err
	}
	later := now.Since(t.generation + 1)
	if len(later) == 0 {
		return ErrRewound
	}
	copied, err := t.do(ctx, "HEXISTS", g.space().key(partCopied), strconv.Itoa(k.Shard))
	if err == nil && copied.int() == 0 {
		to := g.In(later[0])
		err = cmp.Or(to.Reserve(ctx), (&copier{from: k, to: to, timers: map[int]int{}}).copyAll(ctx))
	}
	if err != nil {
		return err
	}
	return t.runDurably(ctx, advanceScript.call(append(t.home.keys(partMeta, partGroups), g.space().key(partCopied)),
		t.id, g.Name, t.generation, later[0].generation, k.Shard, t.Shards()))
}

// Copied returns how many of the group's tasks are in the next generation.
func (g *Group) Copied(ctx context.Context) (int, error) {
	n, err := g.Topic.do(ctx, "HLEN", g.space().key(partCopied))
	return int(n.int()), err
}

// A copier sorts one task's contents by their keys' new shards, a page at a time.
type copier struct {
	from  Task
	to    *Group
	calls map[int]*Call // by shard
	items int
	// timers counts those that were copied, by shard.
	timers map[int]int
}

// counters are the fields of progress that count from the group's start.
var counters = []string{"handled", "duplicates", "lost", "refused", "dead_evicted"}

// add queues a write to a part of a new task.
func (c *copier) add(shard int, command, part string, args ...any) {
	t, task := c.to.Topic, c.to.Task(shard)
	c.items++
	if c.calls == nil {
		c.calls = map[int]*Call{}
	}
	if c.calls[shard] == nil {
		c.calls[shard] = receiveScript.call(append(t.shard(shard).keys(partHead, partCursors), task.key(partProgress)), t.id, c.to.Name, c.from.Shard, 0)
	}
	c.calls[shard].write(command, task.key(part), args...)
}

// send makes the writes, if there are at least so many. What cannot be written
// twice needs a number, which is higher than any before it.
func (c *copier) send(ctx context.Context, least, number int) error {
	if c.items < least {
		return nil
	}
	var calls []*Call
	for _, shard := range slices.Sorted(maps.Keys(c.calls)) {
		c.calls[shard].Args[3] = number
		calls = append(calls, c.calls[shard])
	}
	c.calls, c.items = nil, 0
	return c.to.Topic.runDurably(ctx, calls...)
}

func (c *copier) copyAll(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		c.checkFinished, c.copyHashes, c.copyParked, c.copySets, c.copyDead, c.copyCounters, c.checkFinished,
	} {
		if err := step(ctx); err != nil {
			return err
		}
		if err := c.send(ctx, 1, 0); err != nil {
			return err
		}
	}
	return nil
}

// checkFinished refuses a task that a failover has taken back to before its last commit.
func (c *copier) checkFinished(ctx context.Context) error {
	finished, err := c.from.Topic.do(ctx, "HEXISTS", c.from.key(partProgress), "finished")
	if err == nil && finished.int() == 0 {
		return ErrRewound
	}
	return err
}

func (c *copier) copyHashes(ctx context.Context) error {
	for _, part := range []string{partState, partTimers} {
		for field, err := range c.from.scan(ctx, part) {
			if err != nil {
				return err
			}
			shard := c.to.Topic.ShardOf(field.Name)
			c.add(shard, "HSET", part, field.Name, field.Value)
			if part == partTimers {
				timers, _ := wire.DecodeTimers(field.Value) // its next owner tells of what cannot be read
				c.timers[shard] += max(len(timers), 1)
			}
			if err := c.send(ctx, page, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *copier) copyParked(ctx context.Context) error {
	for m, err := range c.from.Parked(ctx) {
		if err == nil {
			err = c.park(ctx, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) park(ctx context.Context, m wire.Message) error {
	c.add(c.to.Topic.ShardOf(string(m.Key)), "HSET", partParked, m.ID.String(), m.Encode())
	return c.send(ctx, page, 0)
}

func (c *copier) copySets(ctx context.Context) error {
	for _, part := range []string{partRows, partSeen, partDue} {
		for first, more := 0, true; more; {
			members, err := c.from.Topic.do(ctx, "ZRANGE", c.from.key(part), first, first+page-1, "WITHSCORES")
			before := first
			for member, score := range members.pairs() {
				key := member
				if part != partDue {
					key = wire.KeyOf(member)
				}
				c.add(c.to.Topic.ShardOf(key), "ZADD", part, score.int(), member)
				first++
			}
			if more = first-before == page; err == nil {
				err = c.send(ctx, page, 0)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *copier) copyDead(ctx context.Context) error {
	number := 1
	for it, err := range c.from.Topic.scanStream(ctx, c.from.key(partDead), "-", "+", messagePage) {
		if err != nil {
			return err
		}
		letter := it.fields.field("letter").text()
		m, _ := wire.DecodeMessage(letter) // one that cannot be read moves as it is
		c.add(c.to.Topic.ShardOf(string(m.Key)), "bury", partDead, letter)
		if c.items == messagePage {
			if err := c.send(ctx, 1, number); err != nil {
				return err
			}
			number++
		}
	}
	return c.send(ctx, 1, number)
}

// copyCounters gives the task's counters to the first shard that shares keys with it.
func (c *copier) copyCounters(ctx context.Context) error {
	values, err := c.from.Topic.do(ctx, "HMGET", c.from.key(partProgress), argsOf(counters)...)
	if err != nil {
		return err
	}
	for i, name := range counters {
		c.add(c.from.Shard*c.to.Topic.Shards()/c.from.Topic.Shards(), "HINCRBY", partProgress, name, values.at(i).int())
	}
	for _, shard := range slices.Sorted(maps.Keys(c.timers)) {
		c.add(shard, "HINCRBY", partProgress, "timers", c.timers[shard])
	}
	return c.send(ctx, 1, math.MaxInt32)
}
