package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	countScript  = newScript("count", "plain")
	settleScript = newScript("settle", "log", "dead", "effects", "plain")
	claimScript  = newScript("claim")
	touchScript  = newScript("touch", "plain")
	tendScript   = newScript("tend", "plain")
)

// runPlain is run for a script that works on the plain stream.
func (t *Topic) runPlain(ctx context.Context, c *call) ([]string, error) {
	reply, err := t.run(ctx, c)
	return reply, t.explainType(err)
}

// Strangers returns the consumers that are not ticklane's in the Redis group of this name.
func (t *Topic) Strangers(ctx context.Context, group string) ([]string, error) {
	if found, err := t.hasRedisGroup(ctx, group); !found {
		return nil, err
	}
	// Ours are listed before they read, so they must be asked for last.
	consumers, err := t.rdb.XInfoConsumers(ctx, t.Name, group).Result()
	if err != nil {
		return nil, err
	}
	ours, err := t.rdb.HGetAll(ctx, t.home.group(group).key(partConsumers)).Result()
	var strangers []string
	for _, c := range consumers {
		if ours[c.Name] == "" {
			strangers = append(strangers, c.Name)
		}
	}
	return strangers, err
}

// CreateRedisGroups readies a competing group's sources, unless they are ready.
func (g *Group) CreateRedisGroups(ctx context.Context) error {
	t, lane := g.Topic, g.Lane(Plain)
	for _, s := range lane.Sources() {
		start := g.After
		if s.Inbox {
			start = wire.ID{}
		}
		err := t.rdb.XGroupCreateMkStream(ctx, s.stream(), g.Name, start.String()).Err()
		if err != nil && !redis.HasErrorPrefix(err, "BUSYGROUP") {
			return t.explainType(err)
		}
	}
	if counted, err := t.rdb.HExists(ctx, lane.key(partProgress), "settled").Result(); counted || err != nil {
		return err
	}
	settled, err := g.countBeforeStart(ctx)
	if err != nil {
		return err
	}
	return t.rdb.HSetNX(ctx, lane.key(partProgress), "settled", settled).Err()
}

// countBeforeStart returns how many entries the plain stream has had that the
// group will never be given. Redis does not know that for a start in the middle.
func (g *Group) countBeforeStart(ctx context.Context) (int64, error) {
	t := g.Topic
	reply, err := t.runPlain(ctx, countScript.call([]string{t.Name}, g.Name))
	if err != nil {
		return 0, err
	}
	count, length, last, cursor := number(reply[0]), number(reply[1]), reply[2], reply[3]
	if cursor == "0-0" {
		return count - length, nil
	}
	for cursor != last {
		messages, err := t.rdb.XRangeN(ctx, t.Name, "("+cursor, last, page).Result()
		if err != nil || len(messages) == 0 {
			return count, err
		}
		count, cursor = count-int64(len(messages)), messages[len(messages)-1].ID
	}
	return count, nil
}

// Tend lists a consumer as live for ttl, or as gone if that is 0, and tidies
// the group. It returns how many entries have newly turned out to be lost.
func (g *Group) Tend(ctx context.Context, consumer string, ttl, claimAfter time.Duration) (int64, error) {
	t := g.Topic
	keys := append([]string{t.home.key(partMeta), t.Name}, g.Lane(Plain).keys(partInbox, partProgress, partConsumers, partCounts, partReceipts)...)
	reply, err := t.runPlain(ctx, tendScript.call(keys, t.id, g.Name, consumer, ttl.Milliseconds(), claimAfter.Milliseconds()))
	if err != nil {
		return 0, err
	}
	return number(reply[0]), nil
}

// A Consumer is a name in a competing group, at one of its sources.
type Consumer struct {
	Source
	Name string
}

// Fetch returns up to count entries that nobody has had, or none after wait.
func (c Consumer) Fetch(ctx context.Context, count int, wait time.Duration) ([]PlainEntry, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+slack)
	defer cancel()
	messages, err := messagesOf(c.Topic.rdb.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: c.group.Name, Consumer: c.Name, Streams: []string{c.stream(), ">"}, Count: int64(count), Block: wait,
	}))
	if err != nil {
		return nil, c.Topic.explainType(err)
	}
	return c.entries(messages, 1)
}

// Claim takes over up to count entries that have been idle so long. One that
// has had so many deliveries as to be suspect comes alone.
func (c Consumer) Claim(ctx context.Context, idle time.Duration, count, suspect int) ([]PlainEntry, error) {
	reply, err := c.Topic.runPlain(ctx, claimScript.call([]string{c.stream()}, c.group.Name, c.Name, idle.Milliseconds(), count, suspect))
	if err != nil {
		return nil, err
	}
	var messages []redis.XMessage
	var deliveries []int
	for len(reply) > 0 {
		end := 3 + number(reply[2])
		messages = append(messages, redis.XMessage{ID: reply[0], Values: valuesOf(reply[3:end])})
		deliveries, reply = append(deliveries, int(number(reply[1]))), reply[end:]
	}
	entries, err := c.entries(messages, 0)
	for i := range entries {
		entries[i].Deliveries = deliveries[i]
	}
	return entries, err
}

// Forever is an idle time after which every consumer claims an entry.
const Forever = 24 * time.Hour

// Touch sets the idle time of those of these entries, in order, that c holds.
func (c Consumer) Touch(ctx context.Context, idle time.Duration, refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	call := touchScript.call([]string{c.stream()}, c.group.Name, c.Name, idle.Milliseconds())
	addAll(&call.args, refs)
	_, err := c.Topic.runPlain(ctx, call)
	return err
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
			lines, err := c.Topic.rdb.XPendingExt(ctx, &redis.XPendingExtArgs{
				Stream: c.stream(), Group: c.group.Name, Consumer: c.Name, Start: from, End: "+", Count: page,
			}).Result()
			if err != nil && !errors.Is(err, redis.Nil) {
				yield(PendingEntry{}, c.Topic.explainType(err))
			}
			for _, line := range lines {
				id, err := wire.ParseID(line.ID)
				if from = "(" + line.ID; !yield(PendingEntry{id, line.Consumer, line.Idle, int(line.RetryCount)}, err) {
					return
				}
			}
			more = len(lines) == page
		}
	}
}

// Entry returns one entry of the source.
func (s Source) Entry(ctx context.Context, ref string) (PlainEntry, error) {
	messages, err := s.Topic.rdb.XRange(ctx, s.stream(), ref, ref).Result()
	if err != nil {
		return PlainEntry{}, err
	}
	if len(messages) == 0 {
		messages = []redis.XMessage{{ID: ref}}
	}
	entries, err := s.entries(messages, 0)
	if err != nil {
		return PlainEntry{}, err
	}
	return entries[0], nil
}

// A Settlement is what a competing consumer commits.
type Settlement struct {
	// Refs are the entries to acknowledge, in order.
	Refs []string
	// Handled is how many of them are neither dead, filtered nor repeats.
	Handled int
	wire.Effects
	wire.Activity
	// Read has the stored states that the effects rest on.
	Read map[string]string
	// Window is that of idempotency keys.
	Window time.Duration

	// Committed is when it landed, on Redis's clock.
	Committed time.Time
	receipt   string // by which Redis knows a repeat
}

// Settle commits s, or refuses all of it with a ConflictError.
func (c Consumer) Settle(ctx context.Context, s *Settlement) error {
	t := c.Topic
	if s.receipt == "" {
		s.receipt = rand.Text()
	}
	call := settleScript.call(append([]string{t.home.key(partMeta), c.stream()}, c.keys(partCounts, partReceipts)...),
		t.id, c.group.Name, c.Name, s.receipt, c.Inbox, !s.Empty() || len(s.Repeats) > 0)
	a := &call.args
	addAll(a, s.Refs)
	a.addList(func() {
		for _, state := range s.States {
			read := s.Read[state.Key]
			a.add(state.Key, read[:min(len(read), wire.RevisionSize)])
		}
	})
	a.addList(func() {
		for _, seen := range s.Seen {
			a.add(seen.Key, seen.Member, seen.At.Add(-s.Window).UnixMilli())
		}
	})
	a.add(s.Handled, len(s.Repeats))
	if err := c.addEffects(ctx, call, &s.Effects, s.Window); err != nil {
		return err
	}
	if err := t.runDurably(ctx, call); err != nil {
		return fmt.Errorf("commit %d entries: %w", len(s.Refs), t.explainType(err))
	}
	s.Committed = time.UnixMicro(number(call.reply[0]))
	return nil
}
