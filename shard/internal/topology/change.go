package topology

import (
	"embed"
	"maps"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/script"
)

//go:embed lua
var scripts embed.FS

var changeScript = script.New(scripts, "change")

// keepTombstone is how long the slots of a deleted topic remember that. One alone need not, since it goes back as a whole.
const keepTombstone = 7 * 24 * time.Hour

// A change is the script that takes a slot from one meta to another.
type change struct {
	*resp.Call
	slot     Slot
	from, to *slotMeta
}

func (s Slot) newChange(from, to *slotMeta) change {
	next := *to
	next.version = NewVersion()
	c := change{changeScript.Call([]string{s.MetaKey()}, from.version, next.version), s, from, &next}
	if len(from.wishes) > 0 {
		for _, path := range slices.Compact(slices.Sorted(slices.Values(append(from.wishes.paths(""), to.wishes.paths("")...)))) {
			if from.wishes.incarnation(path) != to.wishes.incarnation(path) {
				c.erase(path)
			}
		}
	}
	c.writeHeads()
	c.writeMeta()
	return c
}

func (c change) write(command, key string, args ...any) { script.Write(c.Call, command, key, args...) }

func (c change) unlink(keys ...string) {
	for _, key := range keys {
		c.Args.Add("UNLINK", c.Declare(key), 0)
	}
}

// erase deletes all that a deleted topic, output or group has in the slot.
func (c change) erase(path string) {
	topic, name := split(path)
	if !isGroup(path) {
		space := c.slot.spaceOf(path)
		c.unlink(space.Keys(Head, Producers)...)
		if topic == "" {
			c.unlink(space.Router().Keys(groupParts...)...)
		}
		for _, l := range c.from.generations[path] {
			c.eraseStreams(path, l)
		}
		return
	}
	name = unescape(name)
	space, head := c.slot.spaceOf(topic).Group(name), c.slot.spaceOf(topic).Key(Head)
	c.unlink(space.Keys(groupParts...)...)
	for _, l := range c.from.generations[topic] {
		c.unlink(space.In(l.stamp).Keys(Progress, Leases)...)
		for shard := range l.shards {
			c.unlink(space.In(l.stamp).Due(shard))
		}
	}
	if c.to.generations[topic] != nil {
		c.write("HDEL", head, ModeField(name))
		c.write("now", head, DeletedField(name))
	}
	if c.slot.Index == 0 && c.from.wishes.mode(path) == Competing {
		c.write("destroy", c.slot.Topic.family.name, name)
	}
}

func (c change) eraseStreams(path string, l layout) {
	var fields resp.Args
	space := c.slot.spaceOf(path)
	for shard := range l.shards {
		name := StreamName(l.stamp, shard)
		c.unlink(space.stream(name))
		fields.Add(name, TrimmedField(name))
	}
	c.write("HDEL", space.Key(Head), fields...)
}

// writeHeads copies to each log's head what an append has to know.
func (c change) writeHeads() {
	w := c.to.wishes
	for _, path := range slices.Sorted(maps.Keys(c.to.generations)) {
		layouts := c.to.generations[path]
		keep := max(1, w.retention(path).Bytes/int64(w.slots(path)))
		fields := resp.Args{WideField, Wide, "layout", string(layouts[len(layouts)-1].stamp), "keep", keep, "slots", w.slots(path)}
		fields.Add("paused", w.value(path, pausedWish) == "true")
		for _, name := range w.groups(path) {
			fields.Add(ModeField(name), w.identity(groupPath(path, name)))
		}
		c.write("HSET", c.slot.spaceOf(path).Key(Head), fields...)
	}
}

func (c change) writeMeta() {
	f, key := c.slot.Topic.family, c.slot.MetaKey()
	deleted := c.to.wishes.value(f.path, topicWish) == ""
	if deleted {
		c.unlink(c.slot.NewsKey())
	} else {
		c.write("tell", c.slot.NewsKey(), "")
	}
	if deleted && len(f.tags) == 1 {
		c.unlink(key)
		return
	}
	fields, args := c.to.encode(), resp.Args{formatField, Format, versionField, c.to.version}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		args.Add(field, fields[field])
	}
	c.write("HSET", key, args...)
	stale := slices.DeleteFunc(slices.Sorted(maps.Keys(c.from.encode())), func(field string) bool { return fields[field] != "" })
	c.write("HDEL", key, resp.ArgsOf(stale)...)
	if deleted {
		c.write("PEXPIRE", key, keepTombstone.Milliseconds())
	} else if len(c.from.wishes) > 0 && c.from.wishes.value(f.path, topicWish) == "" {
		c.Args.Add("PERSIST", c.Declare(key), 0)
	}
}
