package store

import (
	"maps"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// These build the list of writes that lib/writes.lua makes. A call declares only
// the keys that it uses, since a Cluster refuses a missing one while its slot migrates.

// declare adds keys, which come together, and returns the number of the first.
func (c *Call) declare(keys ...string) int {
	i := slices.Index(c.Keys, keys[0])
	if i < 0 {
		i, c.Keys = len(c.Keys), append(c.Keys, keys...)
	}
	return i + 1
}

// write adds a command, in pieces that Lua can unpack, unless it has no arguments.
func (c *Call) write(command, key string, args ...any) {
	for some := range slices.Chunk(args, page) {
		c.Args = append(append(c.Args, command, c.declare(key), len(some)), some...)
	}
}

func (c *Call) bury(key string, letters []wire.Message) {
	var args Args
	for _, m := range letters {
		args.add(m.Encode())
	}
	c.write("bury", key, args...)
}

// addEffects adds the list that expires idempotency keys, and then the writes of
// what handlers did. The group's outputs must be open.
func (k Task) addEffects(c *Call, e *wire.Effects, window time.Duration, now time.Time) {
	var seen Args
	c.Args.addList(func() {
		// An entry's time is up to its producer, so one far ahead must not expire the rest.
		oldest := now
		for _, s := range e.Seen {
			seen.add(max(1, s.At.UnixMilli()), s.Member)
			if s.At.Before(oldest) {
				oldest = s.At
			}
		}
		if len(seen) > 0 {
			c.Args.add(c.declare(k.key(partSeen)), oldest.Add(-window).UnixMilli(), len(seen)+page)
		}
	})
	k.addStates(c, e.States)
	k.addTimers(c, e.Timers)
	c.write("ZADD", k.key(partSeen), seen...)
	c.bury(k.key(partDead), e.Dead)
	k.addRows(c, e.Rows)
	for _, name := range slices.SortedFunc(maps.Keys(e.Outputs), wire.Output.Compare) {
		log := Log{k.group.outputs.get(name), max(k.Shard, 0)}
		c.Args.add("append", c.declare(log.keys()...))
		c.Args.addList(func() {
			c.Args.add(log.Topic.id)
			for _, f := range wire.Pack(e.Outputs[name]) {
				c.Args.add(f.Count(), f.Checksum(), []byte(f))
			}
		})
		c.Size, c.Appends = c.Size+len(e.Outputs[name]), append(c.Appends, log)
	}
}

func (k Task) addStates(c *Call, changed []wire.State) {
	var deleted Args
	states := make(Args, 0, 2*len(changed))
	for i := range changed {
		if s := &changed[i]; s.Value == nil {
			deleted.add(s.Key)
		} else {
			states.add(&s.Key, s.Value)
			c.Size += len(s.Value)
		}
	}
	c.Args = slices.Grow(c.Args, len(states)+16)
	c.write("HSET", k.key(partState), states...)
	c.write("HDEL", k.key(partState), deleted...)
}

func (k Task) addRows(c *Call, changes []wire.RowChange) {
	for some := range slices.Chunk(changes, 4*page) { // which bounds the work of Net
		emptied, put := wire.Net(some)
		bounds, args := make([]string, 2*len(emptied)), make(Args, 2*len(emptied))
		for i, span := range emptied {
			bounds[2*i], bounds[2*i+1] = span.Bounds()
			args[2*i], args[2*i+1] = &bounds[2*i], &bounds[2*i+1]
		}
		c.Args = slices.Grow(c.Args, len(args)+2*len(put)+64)
		c.write("empty", k.key(partRows), args...)
		args = slices.Grow(args[:0], 2*len(put))
		for _, row := range put {
			args.add("0", row.AppendMember(make([]byte, 0, 64+len(row.Value))))
			c.Size += len(row.Value)
		}
		c.write("ZADD", k.key(partRows), args...)
	}
}
