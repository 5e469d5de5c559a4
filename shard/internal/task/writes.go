package task

import (
	"context"
	"maps"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// These build the list of writes that writes.lua makes.

// A task may have as many bytes of dead letters as its slot of records, and at least deadBytes for each of its shards.
const deadBytes = 64 << 20

// Bury adds dead letters.
func (k Task) Bury(c *resp.Call, letters []wire.Message) {
	for some := range slices.Chunk(letters, script.Page/4) {
		size := k.Topic.Retention().Bytes
		args := resp.Args{c.Declare(k.Key(topology.Progress)), 0, max(size, deadBytes)}
		if !k.IsPlain() {
			args[1], args[2] = c.Declare(k.Key(topology.DeadKeys)), max(size/int64(len(k.Topic.Slots())), deadBytes*int64(k.Open().Count()))
		}
		for _, m := range some {
			args.Add(uint32(m.Ref().Hash), m.Encode())
		}
		script.Write(c, "bury", k.Key(topology.Dead), args...)
	}
}

// AddEffects adds what handlers did, but for timers. The outputs must be ready.
func (k Task) AddEffects(c *resp.Call, e *wire.Effects, from log.Stream) {
	k.addStates(c, e.States)
	k.addSeen(c, e.Seen)
	k.Bury(c, e.Dead)
	k.addRows(c, e.Rows)
	for _, name := range slices.SortedFunc(maps.Keys(e.Outputs), wire.Output.Compare) {
		output := topology.Slot{Topic: k.Topic.OutputOf(k.Group.Name, name), Index: k.Index}
		log.AddOutput(c, from, output.Open(), e.Outputs[name])
	}
}

// Ready reports whether some effects can be committed without Prepare.
func Ready(g *topology.Group, e *wire.Effects) bool {
	for name := range e.Outputs {
		if !g.CanWrite(name) {
			return false
		}
	}
	return len(e.Timers) == 0 || !g.Competing()
}

// Prepare opens the outputs that some effects write to, and refuses what the group cannot store.
func Prepare(ctx context.Context, g *topology.Group, e *wire.Effects) error {
	if len(e.Timers) > 0 && g.Competing() {
		return fault.ErrNoTimers
	}
	return g.OpenOutputs(ctx, slices.SortedFunc(maps.Keys(e.Outputs), wire.Output.Compare))
}

func (k Task) addSeen(c *resp.Call, sights []wire.Seen) {
	if len(sights) == 0 {
		return
	}
	args := make(resp.Args, 0, 2*len(sights))
	for _, s := range sights {
		args.Add(max(1, s.At.UnixMilli()), s.Member)
	}
	script.Write(c, "ZADD", k.Key(topology.Seen), args...)
}

func (k Task) addStates(c *resp.Call, changed []wire.State) {
	if len(changed) == 0 {
		return
	}
	var deleted resp.Args
	states := make(resp.Args, 0, 2*len(changed))
	for i := range changed {
		if s := &changed[i]; s.Value == nil {
			deleted.Add(s.Key)
		} else {
			states.Add(&s.Key, s.Value)
			c.Size += len(s.Value)
		}
	}
	c.Args = slices.Grow(c.Args, len(states)+16)
	script.Write(c, "HSET", k.Key(topology.State), states...)
	script.Write(c, "HDEL", k.Key(topology.State), deleted...)
}

func (k Task) addRows(c *resp.Call, changes []wire.RowChange) {
	for some := range slices.Chunk(changes, 4*script.Page) { // which bounds the work of Net
		emptied, put := wire.Net(some)
		bounds, args := make([]string, 2*len(emptied)), make(resp.Args, 2*len(emptied))
		for i, span := range emptied {
			bounds[2*i], bounds[2*i+1] = span.Bounds()
			args[2*i], args[2*i+1] = &bounds[2*i], &bounds[2*i+1]
		}
		c.Args = slices.Grow(c.Args, len(args)+2*len(put)+64)
		script.Write(c, "empty", k.Key(topology.Rows), args...)
		args = slices.Grow(args[:0], 2*len(put))
		for _, row := range put {
			args.Add("0", row.AppendMember(make([]byte, 0, 64+len(row.Value))))
			c.Size += len(row.Value)
		}
		script.Write(c, "ZADD", k.Key(topology.Rows), args...)
	}
}
