package migrate

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// A topic is one, or an output, as formats 1 and 2 lay it out. Its keys are ticklane:{TAG}:PATH:PART.
type topic struct {
	homeTag, path string
	meta          map[string]string
	groups        []group
}

type group struct {
	name       string
	ordered    bool
	generation int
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
	for i, tag := range strings.Fields(t.meta["tags:"+strconv.Itoa(generation)]) {
		prefixes = append(prefixes, fmt.Sprintf("ticklane:{%s}:%s:%d.%d:group:%s:", tag, t.path, generation, i, url.QueryEscape(g.name)))
	}
	return prefixes
}

// generationsAfter returns those that have shards, in order. An output's numbers have gaps.
func (t *topic) generationsAfter(first int) (later []int) {
	for field := range t.meta {
		number, isLayout := strings.CutPrefix(field, "tags:")
		if n, _ := strconv.Atoi(number); isLayout && n > first {
			later = append(later, n)
		}
	}
	slices.Sort(later)
	return later
}

// family reads the topic and all its outputs, whose homes lie in one slot.
func (u *upgrade) family(ctx context.Context) (family []*topic, err error) {
	homeTag := store.HomeTag(u.name)
	for paths := []string{url.QueryEscape(u.name)}; len(paths) > 0; paths = paths[1:] {
		t := &topic{homeTag: homeTag, path: paths[0]}
		outputs, err := t.read(ctx, u.rdb)
		if err != nil {
			return nil, err
		}
		if len(t.meta) == 0 {
			continue
		}
		family = append(family, t)
		for _, output := range outputs {
			paths = append(paths, t.path+"/"+output)
		}
	}
	if len(family) == 0 {
		return nil, store.ErrNotFound
	}
	return family, nil
}

func (t *topic) read(ctx context.Context, rdb redis.UniversalClient) (outputs []string, err error) {
	pipe := rdb.Pipeline()
	meta, groups, listed := pipe.HGetAll(ctx, t.home("meta")), pipe.HGetAll(ctx, t.home("groups")), pipe.SMembers(ctx, t.home("outputs"))
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	t.meta = meta.Val()
	for _, name := range slices.Sorted(maps.Keys(groups.Val())) {
		g, mode := group{name: name}, ""
		if _, err := fmt.Sscan(groups.Val()[name], &mode, &g.generation); err != nil {
			return nil, fmt.Errorf("group %q is stored as %q", name, groups.Val()[name])
		}
		g.ordered = mode == "ordered"
		t.groups = append(t.groups, g)
	}
	return slices.Sorted(slices.Values(listed.Val())), nil
}
