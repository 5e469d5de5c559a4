package log

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Batch packs the records of one append into frames for the shards of a slot.
type Batch struct {
	// source is that of the records' numbers, if they have any.
	source        uint64
	shards, first int
	// open has, for each shard, the builder that takes its next record.
	open     []*wire.Builder
	builders []shardBuilder
	sealed   []shardFrame
}

type shardBuilder struct {
	*wire.Builder
	shard int
}

type shardFrame struct {
	wire.Frame
	shard int
}

// spare holds empty builders, for their memory.
var spare = sync.Pool{New: func() any { return new(wire.Builder) }}

// NewBatch returns an empty one for a generation's shards. Unless source is 0, its records are numbered.
func NewBatch(g topology.Generation, source uint64) *Batch {
	return &Batch{source: source, shards: g.Shards, first: g.First(), open: make([]*wire.Builder, g.Count())}
}

// Add packs a record, whose key lies in the slot, and returns its size.
func (b *Batch) Add(hash wire.Hash, key string, value []byte, ext wire.Ext, number uint64) int {
	i := hash.Among(b.shards) - b.first
	builder := b.open[i]
	if builder == nil || builder.Full() {
		builder, _ = spare.Get().(*wire.Builder)
		b.open[i], b.builders = builder, append(b.builders, shardBuilder{builder, b.first + i})
	}
	size := builder.Add(key, value, ext)
	if b.source != 0 {
		builder.Number(number)
	}
	return size
}

// seal returns the frames, by shard. No record can be added after it.
func (b *Batch) seal() []shardFrame {
	if b.sealed == nil {
		slices.SortStableFunc(b.builders, func(x, y shardBuilder) int { return x.shard - y.shard })
		b.sealed = make([]shardFrame, len(b.builders))
		for i, builder := range b.builders {
			b.sealed[i] = shardFrame{builder.Seal(b.source), builder.shard}
		}
	}
	return b.sealed
}

// For returns b, or after a reshard its records packed anew.
func (b *Batch) For(g topology.Generation) *Batch {
	if g.Shards == b.shards {
		return b
	}
	type record struct {
		wire.Record
		number uint64
		entry  wire.ID
	}
	var all []record
	for _, f := range b.seal() {
		for records, numbers, r := f.Records(), f.Numbers(), (wire.Record{}); records.Next(&r); {
			entry, _ := r.Ext.Entry()
			all = append(all, record{r, numbers.Next().Number, entry})
		}
	}
	// Numbers must rise within a frame, and timers count on plain entries being in their order.
	slices.SortStableFunc(all, func(x, y record) int { return cmp.Or(cmp.Compare(x.number, y.number), x.entry.Compare(y.entry)) })
	next := NewBatch(g, b.source)
	for _, r := range all {
		next.Add(wire.HashOf(string(r.Key)), string(r.Key), r.Value, r.Ext, r.number)
	}
	return next
}

// Recycle lets other batches use b's memory.
func (b *Batch) Recycle() {
	for i, builder := range b.builders {
		if len(b.sealed[i].Frame) < 2*wire.FrameSize {
			builder.Reset()
			spare.Put(builder.Builder)
		}
	}
}

// addFrames adds the arguments of an append, as frames.lua reads them.
func addFrames(c *resp.Call, g topology.Generation, frames []shardFrame) {
	c.Args = slices.Grow(c.Args, 8+6*len(frames))
	c.Args.Add(c.Declare(HeadKey(g.Slot)), g.Topic.Path, string(g.Stamp), strconv.FormatUint(rand.Uint64(), 36))
	isFirst := func(i int) bool { return i == 0 || frames[i].shard != frames[i-1].shard }
	prefix, named := g.StreamPrefix(), len(c.Keys)
	c.Args.AddList(func() {
		for i, f := range frames {
			if isFirst(i) {
				key := prefix + strconv.Itoa(f.shard)
				c.Keys = append(c.Keys, key)
				c.Args.Add(key[len(prefix)-len(g.Stamp)-1:])
			}
		}
	})
	minor, list := g.Index*wire.IDsPerSlot, 0
	for i, f := range frames {
		if isFirst(i) {
			named++
			c.Args.Add(named, nil)
			list = len(c.Args)
		}
		c.Args.Add(minor, f.Count(), []byte(f.Frame))
		c.Args[list-1], minor, c.Size = len(c.Args)-list, minor+f.Count(), c.Size+len(f.Frame)
	}
}

// AddOutput adds to a commit's writes the append of what the keys of one shard have emitted.
func AddOutput(c *resp.Call, from Stream, to topology.Generation, records wire.Records) {
	var frames []shardFrame
	if to.Count() == 1 || to.Shards == from.Shards {
		shard := to.First()
		if to.Count() > 1 {
			shard = from.Shard
		}
		for _, f := range wire.Pack(records) {
			frames = append(frames, shardFrame{f, shard})
		}
	} else {
		b := NewBatch(to, 0)
		for r := (wire.Record{}); records.Next(&r); {
			b.Add(wire.HashOf(string(r.Key)), string(r.Key), r.Value, r.Ext, 0)
		}
		frames = b.seal()
	}
	c.Args.Add("append", c.Declare(HeadKey(to.Slot)))
	c.Args.AddList(func() { addFrames(c, to, frames) })
}
