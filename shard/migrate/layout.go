package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// A topic is one, or an output, as formats 1 and 2 lay it out. Its keys are ticklane:{TAG}:PATH:PART.
type topic struct {
	homeTag, path string
	meta          map[string]string
	groups        []group
	// expected are the groups that were sent records before they existed.
	expected []string
	// inHome is set for an output of a competing group, and for what descends from one.
	inHome bool
}

type group struct {
	name, start, after string
	ordered, paused    bool
	generation         int
}

func (g group) mode() string {
	if g.ordered {
		return "ordered"
	}
	return "competing"
}

// A shard is one of a generation's count.
type shard struct {
	topic                     *topic
	generation, number, count int
	tag                       string
}

func (s shard) key(part string) string {
	return fmt.Sprintf("ticklane:{%s}:%s:%d.%d:%s", s.tag, s.topic.path, s.generation, s.number, part)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // 0 if it is missing
	return n
}

// optional returns "" for a field that is missing.
func optional(field *redis.StringCmd) (string, error) {
	if errors.Is(field.Err(), redis.Nil) {
		return "", nil
	}
	return field.Result()
}

func (t *topic) int64(field string) int64 { return number(t.meta[field]) }

// format returns the one that t is stored in. That is still 2 while it is being upgraded to 3.
func (t *topic) format() int64 { return max(t.int64("format"), t.int64(formatField)) }

func (t *topic) isOutbox() bool {
	return strings.HasPrefix(t.path[strings.LastIndex(t.path, "/")+1:], "@")
}

// expects reports whether records wait for a group that does not exist.
func (t *topic) expects(name string) bool {
	return slices.Contains(t.expected, name) && !slices.ContainsFunc(t.groups, func(g group) bool { return g.name == name })
}

func (t *topic) groupPath(name string) string { return t.path + "/" + url.QueryEscape(name) }

// groupOf returns the group of which a key in t's home is a part.
func (t *topic) groupOf(key, part string) (name string, ok bool) {
	name, isGroups := strings.CutPrefix(key, t.home("group:"))
	name, isPart := strings.CutSuffix(name, ":"+part)
	unescaped, err := url.QueryUnescape(name)
	return unescaped, isGroups && isPart && err == nil && !strings.Contains(name, ":")
}

func (t *topic) tags(generation int) []string {
	return strings.Fields(t.meta["tags:"+strconv.Itoa(generation)])
}

// generations returns those that are needed, in order. The last may be one that a reshard has yet to open.
func (t *topic) generations() []int { return t.generationsAfter(int(t.int64("oldest")) - 1) }

func (t *topic) shards(generation int) (shards []shard) {
	tags := t.tags(generation)
	for i, tag := range tags {
		shards = append(shards, shard{t, generation, i, len(tags), tag})
	}
	return shards
}

func (t *topic) allShards() (shards []shard) {
	for _, g := range t.generations() {
		shards = append(shards, t.shards(g)...)
	}
	return shards
}

func (t *topic) home(part string) string {
	return "ticklane:{" + t.homeTag + "}:" + t.path + ":" + part
}

func (t *topic) ofGroup(g group, part string) string {
	return t.home("group:" + url.QueryEscape(g.name) + ":" + part)
}

func (t *topic) ofGeneration(g group, generation int, part string) string {
	return t.ofGroup(g, strconv.Itoa(generation)+":"+part)
}

// tasks returns where the keys of a group's tasks begin, in one generation.
func (t *topic) tasks(g group, generation int) (prefixes []string) {
	if !g.ordered {
		return []string{t.ofGroup(g, "")}
	}
	for _, s := range t.shards(generation) {
		prefixes = append(prefixes, s.key("group:"+url.QueryEscape(g.name)+":"))
	}
	return prefixes
}

// generationsAfter returns those that have shards, in order. An output's numbers have gaps.
func (t *topic) generationsAfter(first int) (later []int) {
	for field := range t.meta {
		if text, isLayout := strings.CutPrefix(field, "tags:"); isLayout && int(number(text)) > first {
			later = append(later, int(number(text)))
		}
	}
	slices.Sort(later)
	return later
}

// family reads the topic and all its outputs, whose homes lie in one slot.
func (u *upgrade) family(ctx context.Context) (family []*topic, err error) {
	for left := []*topic{{homeTag: topology.Tags(u.name, 1)[0], path: url.QueryEscape(u.name)}}; len(left) > 0; left = left[1:] {
		t := left[0]
		outputs, err := t.read(ctx, u.rdb)
		if err != nil {
			return nil, err
		}
		if len(t.meta) == 0 {
			continue
		}
		t.inHome = t.inHome && len(t.allShards()) == 1
		family = append(family, t)
		for _, output := range outputs {
			competes := slices.ContainsFunc(t.groups, func(g group) bool { return !g.ordered && strings.HasPrefix(output, url.QueryEscape(g.name)+"/") })
			left = append(left, &topic{homeTag: t.homeTag, path: t.path + "/" + output, inHome: t.inHome || competes})
		}
	}
	if len(family) == 0 {
		return nil, fault.ErrNotFound
	}
	return family, nil
}

func (t *topic) read(ctx context.Context, rdb redis.UniversalClient) (outputs []string, err error) {
	pipe := rdb.Pipeline()
	meta, groups, listed := pipe.HGetAll(ctx, t.home("meta")), pipe.HGetAll(ctx, t.home("groups")), pipe.SMembers(ctx, t.home("outputs"))
	expected := pipe.SMembers(ctx, t.home("expected"))
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	t.meta, t.groups, t.expected = meta.Val(), nil, slices.Sorted(slices.Values(expected.Val()))
	for _, name := range slices.Sorted(maps.Keys(groups.Val())) {
		g, mode, state := group{name: name}, "", ""
		if _, err := fmt.Sscan(groups.Val()[name], &mode, &g.generation, &g.start, &g.after, &state); err != nil {
			return nil, fmt.Errorf("group %q is stored as %q", name, groups.Val()[name])
		}
		g.ordered, g.paused = mode == "ordered", state == "paused"
		t.groups = append(t.groups, g)
	}
	return slices.Sorted(slices.Values(listed.Val())), nil
}
