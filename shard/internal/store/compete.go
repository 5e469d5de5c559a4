package store

import (
	"context"
	"iter"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	createGroupScript = newScript("create_group")
	claimScript       = newScript("claim")
	touchScript       = newScript("touch")
	tendScript        = newScript("tend")
)

// consumersKey returns the hash that lists all of a competing group's consumers.
func (t *Topic) consumersKey(group string) string {
	return t.home.group(group).key(partConsumers)
}

// Strangers returns the consumers that are not ticklane's in the Redis group of this name.
func (t *Topic) Strangers(ctx context.Context, group string) (strangers []string, err error) {
	if groups, err := t.redisGroups(ctx); !hasRedisGroup(groups, group) {
		return nil, err
	}
	// Ours are listed before they read, so they must be asked for last.
	consumers, ours := commandAt(t.Name, "XINFO", "CONSUMERS", t.Name, group), command("HGETALL", t.consumersKey(group))
	err = t.run(ctx, consumers, ours)
	for c := range consumers.Reply.items() {
		if name := c.field("name").text(); err == nil && ours.Reply.field(name).isNil() {
			strangers = append(strangers, name)
		}
	}
	return strangers, err
}

// CreateRedisGroups readies a competing group's sources, unless they are ready.
func (g *Group) CreateRedisGroups(ctx context.Context) error {
	t, task := g.Topic, g.Task(Plain)
	c := createGroupScript.call(append([]string{t.Name}, task.keys(partInbox, partProgress, partAcked)...), g.Name, g.After.String())
	if err := t.runPlain(ctx, c); err != nil || c.result().len() == 0 {
		return err
	}
	// Redis does not know how many entries lie before a start in the middle.
	r := c.result()
	settled, length, last, cursor := r.at(0).int(), r.at(1).int(), r.at(2).text(), r.at(3).text()
	if cursor == "0-0" {
		settled, cursor = settled-length, last
	}
	for _, err := range t.scanStream(ctx, t.Name, "("+cursor, last, page) {
		settled--
		if err != nil {
			return err
		}
	}
	return t.note(ctx, task.key(partProgress), "HSETNX", "settled", settled)
}

// Tend lists a consumer as live for ttl, or as gone if that is 0, and tidies the group. It
// returns how many entries have newly turned out to be lost, and other programs' consumers.
func (g *Group) Tend(ctx context.Context, consumer string, ttl, claimAfter time.Duration) (lost int64, strangers []string, err error) {
	t := g.Topic
	keys := append([]string{t.home.key(partMeta), t.Name}, g.Task(Plain).keys(partInbox, partProgress, partConsumers, partCounts, partReceipts, partAcked)...)
	c := tendScript.call(keys, t.id, g.Name, consumer, ttl.Milliseconds(), claimAfter.Milliseconds())
	if err := t.runPlain(ctx, c); err != nil {
		return 0, nil, err
	}
	return c.result().at(0).int(), c.result().texts()[1:], nil
}

// A Consumer is a name in a competing group, at one of its sources.
type Consumer struct {
	Source
	Name string
}

// Fetch returns, for each of a name's consumers, up to count entries that nobody
// has had. If there are none, it waits for as long as block, if that is not 0.
func Fetch(ctx context.Context, consumers []Consumer, count int, block time.Duration) ([][]PlainEntry, error) {
	first := consumers[0]
	read := commandAt(first.stream(), "XREADGROUP", "GROUP", first.group.Name, first.Name, "COUNT", count)
	if read.Block = block; block > 0 {
		read.Args.add("BLOCK", block.Milliseconds())
	}
	read.Args.add("streams")
	for _, c := range consumers {
		read.Args.add(c.stream())
	}
	for range consumers {
		read.Args.add(">")
	}
	err := first.Topic.runPlain(ctx, read)
	entries := make([][]PlainEntry, len(consumers))
	for i := 0; i < len(consumers) && err == nil; i++ {
		entries[i], err = consumers[i].entries(read.Reply.field(consumers[i].stream()), true, 1)
	}
	return entries, err
}

// Claim takes over up to count entries that have been idle so long. One that
// has had so many deliveries as to be suspect comes alone.
func (c Consumer) Claim(ctx context.Context, idle time.Duration, count, suspect int) ([]PlainEntry, error) {
	call := claimScript.call([]string{c.stream()}, c.group.Name, c.Name, idle.Milliseconds(), count, suspect)
	if err := c.Topic.runPlain(ctx, call); err != nil {
		return nil, err
	}
	entries, err := c.entries(call.result(), false, 0)
	for i := range entries {
		entries[i].Deliveries = int(call.result().at(i).at(2).int())
	}
	return entries, err
}

// Forever is an idle time after which every consumer claims an entry.
const Forever = 24 * time.Hour

// Touch sets the idle time of those of these entries, in order, that c holds.
func (c Consumer) Touch(ctx context.Context, idle time.Duration, ids []wire.ID) error {
	return c.touch(ctx, idle, 0, ids)
}

// Release makes such entries claimable at once, as if their last delivery had not been.
func (c Consumer) Release(ctx context.Context, ids []wire.ID) error {
	return c.touch(ctx, Forever, 1, ids)
}

func (c Consumer) touch(ctx context.Context, idle time.Duration, uncounted int, ids []wire.ID) error {
	if len(ids) == 0 {
		return nil
	}
	call := touchScript.call([]string{c.stream()}, c.group.Name, c.Name, idle.Milliseconds(), uncounted, len(ids))
	call.Args.add(idArgs(ids)...)
	return c.Topic.runPlain(ctx, call)
}

// A PendingEntry is a line of XPENDING.
type PendingEntry struct {
	ID         wire.ID
	Consumer   string
	Idle       time.Duration
	Deliveries int
}

// Pending yields c's pending entries in order, or everyone's if c has no name.
func (c Consumer) Pending(ctx context.Context) iter.Seq2[PendingEntry, error] {
	return func(yield func(PendingEntry, error) bool) {
		for from, more := "-", true; more; {
			call := command("XPENDING", c.stream(), c.group.Name, from, "+", page)
			if c.Name != "" {
				call.Args.add(c.Name)
			}
			if err := c.Topic.runPlain(ctx, call); err != nil {
				yield(PendingEntry{}, err)
			}
			for line := range call.Reply.items() {
				entry := PendingEntry{itemOf(line).id, line.at(1).text(), time.Duration(line.at(2).int()) * time.Millisecond, int(line.at(3).int())}
				if from = "(" + line.at(0).text(); !yield(entry, nil) {
					return
				}
			}
			more = call.Reply.len() == page
		}
	}
}

// Entry returns one entry of the source. If that was removed, it has no fields.
func (s Source) Entry(ctx context.Context, id wire.ID) (PlainEntry, error) {
	reply, err := s.Topic.do(ctx, "XRANGE", s.stream(), id.String(), id.String())
	if err != nil || reply.len() == 0 {
		return PlainEntry{At: id, Origin: id}, err
	}
	entries, err := s.entries(reply, false, 0)
	if err != nil {
		return PlainEntry{}, err
	}
	return entries[0], nil
}
