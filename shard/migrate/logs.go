package migrate

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A head gathers what format 3 says of all streams of a log in one slot.
type head struct {
	used, trimmed          uint64
	time, fed, trimmedTime int64
}

func (r *rewrite) rewriteLogs(ctx context.Context, t *topic) error {
	heads, early := make([]head, len(r.slotsOf(t))), earlyRecords{}
	for _, g := range t.generations() {
		for _, s := range t.shards(g) {
			if err := r.rewriteLog(ctx, s, &heads[r.slotOf(s).index], early); err != nil {
				return err
			}
		}
	}
	if _, had, ok := strings.Cut(t.meta["retired"], " "); ok { // so a start before them is known to be partial
		heads[0].trimmed, heads[0].trimmedTime = heads[0].trimmed+uint64(number(had)), max(heads[0].trimmedTime, t.int64("sealed_fed"))
	}
	heads[0].fed = max(heads[0].fed, t.int64("sealed_fed"))
	for i, w := range r.slotsOf(t) {
		h := heads[i]
		w.add("HSET", w.key(t.path, "head"), "used", h.used, "time", h.time, "fed", h.fed, "routed", h.time, "trimmed", h.trimmed, "trimmed_time", h.trimmedTime)
	}
	if note := t.meta["plain_fed"]; note != "" {
		r.slots[0].add("HSET", r.slots[0].key(t.path, "head"), "plain_fed", note)
	}
	return r.writeEarly(ctx, t, early)
}

// A checkpoint is a group's in one shard, as it was and as it is to be.
type checkpoint struct {
	group    string
	old, new wire.Position
	// copied is the mark that a group of Copy has at its destination, as bytes of this shard.
	copied uint64
}

// pass enters an entry, whose new positions lie so many bytes after its old.
func (c *checkpoint) pass(e oldEntry, offset uint64) {
	if records := e.end.Count - e.start.Count; c.copied+records > e.end.Bytes && c.old.Count < e.end.Count {
		left := e.end.Bytes - min(c.copied, e.end.Bytes)
		c.old = wire.Position{Bytes: e.start.Bytes, Count: max(c.old.Count, e.end.Count-left)}
		if left == 0 {
			c.old = e.end
		}
		c.new.Bytes, c.new.Count = c.old.Bytes+offset, c.old.Count
	}
	if e.end.Bytes <= c.old.Bytes {
		c.new = wire.Position{Bytes: c.old.Bytes + offset + growth, Count: c.old.Count, Hash: e.end.Hash}
	}
}

// rewriteLog copies a shard's frames. Their records keep their IDs, and each position its count.
func (r *rewrite) rewriteLog(ctx context.Context, s shard, h *head, early earlyRecords) error {
	old, err := r.rdb.HGetAll(ctx, s.key("head")).Result()
	if err != nil {
		return err
	}
	checkpoints, start, err := r.checkpoints(ctx, s)
	if err != nil {
		return err
	}
	w, name := r.slotOf(s), r.stamp(s.generation)+"."+strconv.Itoa(s.number)
	end := wire.Position{Bytes: uint64(number(old["bytes"])), Count: uint64(number(old["count"]))}
	_, lastTrimmed, _ := strings.Cut(old["last_trimmed"], " ")
	var offset uint64
	appended, trimmedTime := number(lastTrimmed), number(lastTrimmed)
	for e, err := range s.entries(ctx, r.rdb, 0) {
		if err != nil {
			return err
		}
		if offset == 0 && !strings.HasPrefix(old["last_trimmed"], old["trimmed"]+" ") && e.start.Count > 0 {
			trimmedTime = e.time - 1
		}
		if e.start.Bytes <= start.Bytes {
			start = e.start
		}
		frame := e.newFrame(func(_ uint64, record wire.Record) {
			if to := record.Ext.Addressee(); to != "" && e.end.Count <= uint64(number(old["deleted:"+to])) {
				voidAddressee(record.Ext)
			} else if s.topic.expects(to) {
				early.add(to, name, e.time, record)
			}
		})
		for _, c := range checkpoints {
			c.pass(e, offset)
		}
		offset += growth
		first := wire.ID{Major: uint64(s.generation*10000 + s.number), Minor: e.start.Count + 1}
		id := wire.ID{Major: e.end.Bytes + offset, Minor: e.end.Count}
		header := wire.Header{First: first, Previous: end.Hash, Hash: e.end.Hash, Appended: wire.Micros(e.time)}
		err := w.write(ctx, "XADD", w.key(s.topic.path, "log:"+name), id.String(), "h", header.String(), "f", frame)
		if err != nil {
			return err
		}
		end.Hash, appended = e.end.Hash, max(appended, e.time)
	}
	if start.Bytes >= end.Bytes {
		start = wire.Position{Bytes: end.Bytes, Count: end.Count}
	}
	h.fed = max(h.fed, lastFed(old, appended))
	end.Bytes += offset
	h.used, h.trimmed, h.time, h.trimmedTime = h.used+end.Bytes-start.Bytes, h.trimmed+start.Count, max(h.time, appended), max(h.trimmedTime, trimmedTime)
	for _, c := range checkpoints {
		w.add("HSET", w.ofGroup(s.topic, c.group, r.stamp(s.generation)+":progress"), strconv.Itoa(s.number)+":at", c.new.String())
	}
	if end.Count == 0 {
		return nil
	}
	return w.write(ctx, "HSET", w.key(s.topic.path, "head"), name, fmt.Sprint(end, " ", appended), name+":trimmed", fmt.Sprint(start, " ", trimmedTime, " 0"))
}

// lastFed returns when a frame was last published to a shard. Its head has that if the last was routed or addressed.
func lastFed(head map[string]string, appended int64) int64 {
	if bytes, fed, _ := strings.Cut(head["fed"], " "); bytes == head["bytes"] {
		return number(fed)
	}
	return appended
}

// checkpoints returns those of the groups that are in a shard's generation, and the lowest that any group has there.
func (r *rewrite) checkpoints(ctx context.Context, s shard) (found []*checkpoint, lowest wire.Position, err error) {
	cursors, err := r.rdb.HGetAll(ctx, s.key("cursors")).Result()
	lowest = wire.Position{Bytes: wire.MaxID.Major}
	for _, g := range s.topic.groups {
		text, joined := cursors[g.name]
		if !joined || !g.ordered || g.generation > s.generation {
			continue
		}
		c := &checkpoint{group: g.name, old: parsePosition(text), new: parsePosition(text)}
		if c.old.Bytes < lowest.Bytes {
			lowest = c.old
		}
		if g.generation == s.generation && err == nil {
			c.copied, err = r.copied(ctx, s, g)
			found = append(found, c)
		}
	}
	return found, lowest, err
}

// copied returns how far a group of Copy has come in a shard, by its mark at a destination on this Redis, or 0.
func (r *rewrite) copied(ctx context.Context, s shard, g group) (uint64, error) {
	name, err := optional(r.rdb.HGet(ctx, s.topic.ofGroup(g, "settings"), copySetting))
	if name == "" {
		return 0, err
	}
	producer, err := r.moverOf(ctx, s, url.QueryEscape(g.name))
	if err != nil {
		return 0, err
	}
	mark, err := r.findPlainMark(ctx, producer+":"+name)
	if mark.Major>>generationShift != uint64(s.generation) {
		return 0, err
	}
	return mark.Major & (1<<generationShift - 1), err
}
