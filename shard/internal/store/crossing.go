package store

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	finishScript  = newScript("finish", "log")
	receiveScript = newScript("receive", "log", "dead")
	crossScript   = newScript("cross")
)

// Finish ends a lane whose sealed log is committed to its end. Nothing in it
// changes after that. It fails with ErrResharding while the inbox has a request.
func (n *Tenure) Finish(ctx context.Context) error {
	t := n.Topic
	return t.runDurably(ctx, finishScript.call(append(t.logKeys(n.Shard), n.keys(partLease, partProgress, partInbox)...),
		t.id, n.token, n.commits, n.group.Name))
}

// Cross copies a finished lane to the lanes of the next generation, and moves
// the group there if it was the last to be copied. Every process that does so
// writes the same, and none can once the new lanes are in use.
func (l Lane) Cross(ctx context.Context) error {
	t, g := l.Topic, l.group
	now, err := t.FinishReshard(ctx)
	if err != nil {
		return err
	}
	later := now.Since(t.generation + 1)
	if len(later) == 0 {
		return ErrRewound
	}
	copied, err := t.rdb.HExists(ctx, g.space().key(partCrossed), strconv.Itoa(l.Shard)).Result()
	if err == nil && !copied {
		c := &crossing{from: l, to: g.In(later[0]), parcels: map[int]*parcel{}}
		err = c.copyAll(ctx)
	}
	if err != nil {
		return err
	}
	return t.runDurably(ctx, crossScript.call(append(t.home.keys(partMeta, partGroups), g.space().key(partCrossed)),
		t.id, g.Name, t.generation, later[0].generation, l.Shard, t.Shards()))
}

// Copied returns how many of the group's lanes have crossed.
func (g *Group) Copied(ctx context.Context) (int, error) {
	n, err := g.Topic.rdb.HLen(ctx, g.space().key(partCrossed)).Result()
	return int(n), err
}

// A crossing sorts one lane's contents by their keys' new shards, a page at a time.
type crossing struct {
	from    Lane
	to      *Group
	parcels map[int]*parcel
	items   int
}

// A parcel is the lists of receive.lua, for one lane.
type parcel struct{ states, parked, rows, seen, dead, counters []string }

// totals are the fields of progress that count from the group's start.
var totals = []string{"handled", "duplicates", "lost", "refused", "dead_evicted"}

func (c *crossing) parcel(shard int) *parcel {
	if c.items++; c.parcels[shard] == nil {
		c.parcels[shard] = new(parcel)
	}
	return c.parcels[shard]
}

func (c *crossing) parcelOf(key string) *parcel { return c.parcel(c.to.Topic.ShardOf(key)) }

func (c *crossing) copyAll(ctx context.Context) error {
	for _, step := range []func(context.Context) error{c.copyStates, c.copyParked, c.copyRows, c.copySeen, c.copyDead, c.copyTotals} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// send delivers the parcels, if they have at least so many items. What cannot
// be written twice needs a number, which is higher than any before it.
func (c *crossing) send(ctx context.Context, least, number int) error {
	if c.items < least {
		return nil
	}
	t := c.to.Topic
	var calls []*call
	for shard, p := range c.parcels {
		keys := append(t.logKeys(shard), c.to.Lane(shard).keys(partProgress, partState, partParked, partRows, partSeen, partDead)...)
		call := receiveScript.call(keys, t.id, c.to.Name, c.from.Shard, number)
		for _, list := range [][]string{p.states, p.parked, p.rows, p.seen, p.dead, p.counters} {
			addAll(&call.args, list)
		}
		calls = append(calls, call)
	}
	c.parcels, c.items = map[int]*parcel{}, 0
	return t.runDurably(ctx, calls...)
}

func (c *crossing) copyStates(ctx context.Context) error {
	for state, err := range c.from.AllStates(ctx) {
		if err != nil {
			return err
		}
		p := c.parcelOf(state.Name)
		p.states = append(p.states, state.Name, state.Value)
		if err := c.send(ctx, page, 0); err != nil {
			return err
		}
	}
	return nil
}

func (c *crossing) copyParked(ctx context.Context) error {
	for letter, err := range c.from.Parked(ctx) {
		if err != nil {
			return err
		}
		p := c.parcelOf(string(letter.Key))
		p.parked = append(p.parked, letter.ID.String(), string(letter.Encode()))
		if err := c.send(ctx, page, 0); err != nil {
			return err
		}
	}
	return nil
}

func (c *crossing) copyRows(ctx context.Context) error {
	return c.copySet(ctx, partRows, func(p *parcel) *[]string { return &p.rows })
}

func (c *crossing) copySeen(ctx context.Context) error {
	return c.copySet(ctx, partSeen, func(p *parcel) *[]string { return &p.seen })
}

func (c *crossing) copySet(ctx context.Context, part string, listOf func(*parcel) *[]string) error {
	for first := int64(0); ; first += page {
		members, err := c.from.Topic.rdb.ZRangeWithScores(ctx, c.from.key(part), first, first+page-1).Result()
		for _, z := range members {
			member, _ := z.Member.(string)
			list := listOf(c.parcelOf(wire.KeyOf(member)))
			*list = append(*list, strconv.FormatInt(int64(z.Score), 10), member)
		}
		if err == nil {
			err = c.send(ctx, page, 0)
		}
		if err != nil || len(members) < page {
			return err
		}
	}
}

func (c *crossing) copyDead(ctx context.Context) error {
	for after, number := "0-0", 1; ; number++ {
		messages, err := c.from.Topic.rdb.XRangeN(ctx, c.from.key(partDead), "("+after, "+", letterPage).Result()
		if err == nil {
			err = c.send(ctx, 1, 0) // what came before is not to be numbered
		}
		if err != nil || len(messages) == 0 {
			return err
		}
		for _, m := range messages {
			letter, _ := wire.DecodeLetter(text(m, "letter")) // one that cannot be read moves as it is
			p := c.parcelOf(string(letter.Key))
			p.dead, after = append(p.dead, text(m, "letter")), m.ID
		}
		if err := c.send(ctx, 1, number); err != nil {
			return err
		}
	}
}

// copyTotals gives the lane's totals to the first shard that shares keys with it.
func (c *crossing) copyTotals(ctx context.Context) error {
	progress, err := c.from.Topic.rdb.HGetAll(ctx, c.from.key(partProgress)).Result()
	if err != nil {
		return err
	}
	p := c.parcel(c.from.Shard * c.to.Topic.Shards() / c.from.Topic.Shards())
	for _, name := range totals {
		p.counters = append(p.counters, name, strconv.FormatInt(number(progress[name]), 10))
	}
	return c.send(ctx, 1, math.MaxInt32)
}

// Leave deletes what an ordered group has in one generation. With its cursors,
// leases and progress gone, a member can commit nothing more there.
func (g *Group) Leave(ctx context.Context) error {
	t := g.Topic
	_, err := t.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, lane := range g.Lanes() {
			pipe.HDel(ctx, t.shard(lane.Shard).key(partCursors), g.Name)
			pipe.Unlink(ctx, lane.keys(laneParts...)...)
		}
		pipe.Unlink(ctx, g.space().keys(partMembers, partCrossed)...)
		return nil
	})
	return err
}

// WithGroup runs read on a group, and again if the group has crossed to another
// generation meanwhile, since what it read may then have been deleted under it.
func (t *Topic) WithGroup(ctx context.Context, name string, read func(*Group) error) error {
	g, err := t.Group(ctx, name)
	for err == nil {
		readErr, before := read(g), g
		if readErr != nil && !errors.Is(readErr, ErrLost) {
			return readErr
		}
		if g, err = t.Group(ctx, name); err == nil && g.Topic.generation == before.Topic.generation {
			return readErr
		}
	}
	return err
}
