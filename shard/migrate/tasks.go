package migrate

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A taskCopy takes what an ordered group has in an old shard to the shard's slot.
type taskCopy struct {
	*rewrite
	from  shard
	group string
	to    *writer
}

func (c taskCopy) old(part string) string {
	return c.from.key("group:" + url.QueryEscape(c.group) + ":" + part)
}

func (c taskCopy) new(part string) string { return c.to.ofGroup(c.from.topic, c.group, part) }

func (r *rewrite) rewriteTask(ctx context.Context, s shard, g group) error {
	c := taskCopy{r, s, g.name, r.slotOf(s)}
	for _, step := range []func(context.Context) error{c.copyHashes, c.copySets, c.copyDead, c.copyRequests, c.copyCounts} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// eachPage visits a hash's fields and values, in turn.
func (c taskCopy) eachPage(ctx context.Context, part string, visit func([]string) error) error {
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		fields, next, err := c.rdb.HScan(ctx, c.old(part), cursor, "", pageSize).Result()
		for some := range slices.Chunk(fields, 2*pageSize) {
			if err == nil {
				err = visit(some)
			}
		}
		if err != nil {
			return err
		}
		cursor = next
	}
	return nil
}

func (c taskCopy) copyHashes(ctx context.Context) error {
	for _, part := range []string{"state", "timers"} {
		if err := c.eachPage(ctx, part, func(fields []string) error { return c.to.write(ctx, "HSET", c.new(part), resp.ArgsOf(fields)...) }); err != nil {
			return err
		}
	}
	return c.eachPage(ctx, "parked", func(fields []string) error {
		var members []any
		for pair := range slices.Chunk(fields, 2) {
			id, _ := wire.ParseID(pair[0]) // it is ticklane's own
			members = append(members, 0, c.ref(pair[1], id)+pair[1])
		}
		return c.to.write(ctx, "ZADD", c.new("parked"), members...)
	})
}

// hashOf returns that of a message's key. One that cannot be read stays in its shard.
func (c taskCopy) hashOf(message string) uint64 {
	m, err := wire.DecodeMessage(message)
	if hash := wire.HashOf(string(m.Key)); err == nil && hash.Among(c.from.count) == c.from.number {
		return uint64(hash)
	}
	return wire.FirstHash(c.from.number, c.from.count)
}

func (c taskCopy) ref(message string, id wire.ID) string {
	return fmt.Sprintf("%08x%016x%016x", c.hashOf(message), id.Major, id.Minor)
}

func (c taskCopy) copySets(ctx context.Context) error {
	due := c.stamp(c.from.generation) + ":due:" + strconv.Itoa(c.from.number)
	for _, parts := range [][2]string{{"rows", "rows"}, {"seen", "seen"}, {"due", due}} {
		for first, more := int64(0), true; more; first += pageSize {
			page, err := c.rdb.ZRangeWithScores(ctx, c.old(parts[0]), first, first+pageSize-1).Result()
			var members []any
			for _, z := range page {
				members = append(members, int64(z.Score), z.Member)
			}
			if err == nil && len(page) > 0 {
				err = c.to.write(ctx, "ZADD", c.new(parts[1]), members...)
			}
			if err != nil {
				return err
			}
			more = len(page) == pageSize
		}
	}
	return nil
}

// copyDead adds the shard's letters after those of the slot's earlier shards.
func (c taskCopy) copyDead(ctx context.Context) error {
	totals := c.to.totalsOf(c.new("progress"))
	for m, err := range streamEntries(ctx, c.rdb, c.old("dead"), "-") {
		if err != nil {
			return err
		}
		letter, _ := m.Values["letter"].(string)
		totals["dead_bytes"] += int64(len(letter))
		id := strconv.FormatInt(totals["dead_bytes"], 10) + "-0"
		c.to.add("ZADD", c.new("dead_keys"), c.hashOf(letter), id)
		if err := c.to.write(ctx, "XADD", c.new("dead"), id, "letter", letter); err != nil {
			return err
		}
	}
	return nil
}

func (c taskCopy) copyRequests(ctx context.Context) error {
	for m, err := range streamEntries(ctx, c.rdb, c.old("inbox"), "-") {
		if err != nil {
			return err
		}
		id, _ := wire.ParseID(m.ID) // it is Redis's own
		for action, value := range m.Values {
			message, _ := value.(string)
			if err := c.to.write(ctx, "ZADD", c.new("requests"), 0, c.ref(c.keyed(ctx, message), id)+action+" "+message); err != nil {
				return err
			}
		}
	}
	return nil
}

// keyed returns the parked message that a request names by its ID alone, or else the request's own.
func (c taskCopy) keyed(ctx context.Context, message string) string {
	m, _ := wire.DecodeMessage(message) // or nothing is found
	if parked := c.rdb.HGet(ctx, c.old("parked"), m.ID.String()).Val(); len(m.Key) == 0 && parked != "" {
		return parked
	}
	return message
}

func (c taskCopy) copyCounts(ctx context.Context) error {
	old, err := c.rdb.HGetAll(ctx, c.old("progress")).Result()
	if err != nil {
		return err
	}
	totals := c.to.totalsOf(c.new("progress"))
	totals["dead_evicted"] += number(old["dead_evicted"])
	c.to.add("HSET", c.new("progress"), "dead_bytes", totals["dead_bytes"], "dead_evicted", totals["dead_evicted"])

	field, counts := strconv.Itoa(c.from.number)+":", ""
	for _, name := range []string{"timers", "handled", "duplicates", "lost", "held_keys", "held_records", "refused"} {
		counts += strconv.FormatInt(number(old[name]), 10) + " "
	}
	fields := []any{field + "counts", counts + "0 0 0 " + strconv.FormatInt(number(old["committed"]), 10)} // the first owner finds the parked records' ages
	for _, name := range []string{"unclosed", "halted", "torn"} {
		if old[name] != "" {
			fields = append(fields, field+name, old[name])
		}
	}
	return c.to.write(ctx, "HSET", c.new(c.stamp(c.from.generation)+":progress"), fields...)
}
