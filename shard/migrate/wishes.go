package migrate

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// copySetting has told a group of Copy from a deleted one of its name.
const copySetting = "ticklane.producer"

// wishes returns the fields of meta that all slots share.
func (r *rewrite) wishes(ctx context.Context) (fields []any, err error) {
	wish := func(path, kind string, generation int, value any) {
		fields = append(fields, path+" "+kind, fmt.Sprint(r.stamp(generation), " ", value))
	}
	root := r.family[0]
	last := slices.Max(root.generations())
	wish(root.path, "topic", 0, len(r.slots))
	wish(root.path, "shards", last, root.shardCounts(last))
	for _, kind := range []string{"framed", "paused", "trim_plain"} {
		if root.meta[kind] == "1" {
			wish(root.path, kind, 0, true)
		}
	}
	for _, t := range r.family {
		wish(t.path, "retention", strings.Count(t.path, "/"), t.meta["keep_bytes"]+" "+t.meta["keep_ms"]) // an output's is the later
		switch {
		case t.inHome:
			wish(t.path, "output", r.layouts(t)[0].generation, "home")
		case t.isOutbox():
			wish(t.path, "output", 0, "slots")
		case t != root:
			wish(t.path, "output", 0, "topic")
		}
		for _, g := range t.groups {
			wish(t.groupPath(g.name), "group", 0, g.mode()+" "+g.start)
			wish(t.groupPath(g.name), "after", 0, g.after)
			wish(t.groupPath(g.name), "paused", 0, g.paused)
		}
		if t.isOutbox() && len(t.groups) == 0 {
			wish(t.groupPath("mover"), "group", 0, "ordered 0")
		}
		if err := r.eachSetting(ctx, t, func(path, name, value string) { wish(path, "setting:"+name, 0, value) }); err != nil {
			return nil, err
		}
	}
	for _, group := range root.expected {
		wish(root.groupPath(group), "expected", 0, "")
	}
	decoders, err := r.rdb.HKeys(ctx, root.home("router:decoders")).Result()
	for _, group := range decoders {
		wish(root.groupPath(group), "decoder", 0, "")
	}
	return fields, err
}

// shardCounts returns the number of shards in a generation, and then those that the topic has had.
func (t *topic) shardCounts(generation int) string {
	counts := []string{strconv.Itoa(len(t.tags(generation)))}
	for _, field := range slices.Sorted(maps.Keys(t.meta)) {
		if had, ok := strings.CutPrefix(field, "had:"); ok && had != counts[0] {
			counts = append(counts, had)
		}
	}
	return strings.Join(counts, " ")
}

// eachSetting visits those of a topic and of its groups, also of those that have yet to come.
func (r *rewrite) eachSetting(ctx context.Context, t *topic, visit func(path, name, value string)) error {
	for _, key := range r.keys {
		path := t.path
		if group, ok := t.groupOf(key, "settings"); ok {
			path = t.groupPath(group)
		} else if key != t.home("settings") {
			continue
		}
		settings, err := r.rdb.HGetAll(ctx, key).Result()
		if err != nil {
			return err
		}
		delete(settings, copySetting)
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			visit(path, name, settings[name])
		}
	}
	return nil
}

// A layout is a generation of format 3.
type layout struct{ generation, shards int }

// layouts returns a topic's. An outbox has one, with a shard in each slot.
func (r *rewrite) layouts(t *topic) (layouts []layout) {
	if t.isOutbox() {
		return []layout{{0, len(r.slotsOf(t))}}
	}
	for _, g := range t.generations() {
		layouts = append(layouts, layout{g, len(t.tags(g))})
	}
	return layouts
}

// places returns the fields of meta that are a slot's own.
func (r *rewrite) places(slot int) (fields []any) {
	for _, t := range r.family {
		if slot >= len(r.slotsOf(t)) {
			continue
		}
		var words []string
		for _, l := range r.layouts(t) {
			words = append(words, r.stamp(l.generation)+":"+strconv.Itoa(l.shards))
		}
		fields = append(fields, t.path+" generations", strings.Join(words, " "))
		for _, g := range t.groups {
			if g.ordered && !t.isOutbox() {
				fields = append(fields, t.path+"/"+url.QueryEscape(g.name)+" at", r.stamp(g.generation)+" "+r.stamp(0))
			}
		}
	}
	return fields
}
