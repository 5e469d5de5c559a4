package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// generations is what a topic's meta says of its shards through time. Each
// reshard makes a generation, with logs and tasks of its own.
type generations struct {
	// layouts has the hash tags of each generation's shards.
	layouts map[int][]string
	// Appends go to the open generation. Those before oldest are no longer needed.
	open, oldest int
	// counts are the numbers of shards that the topic has had.
	counts []int
	// retired is the last generation with records that was deleted, and retiredTotal how many it had.
	retired      int
	retiredTotal uint64
}

func layoutField(generation int) string { return "tags:" + strconv.Itoa(generation) }

func readGenerations(meta map[string]string) generations {
	g := generations{layouts: map[int][]string{}, open: int(number(meta["generation"])), oldest: int(number(meta["oldest"]))}
	retired, total, _ := strings.Cut(meta["retired"], " ")
	g.retired, g.retiredTotal = int(number(retired)), uint64(number(total))
	for field, value := range meta {
		switch kind, n, _ := strings.Cut(field, ":"); kind {
		case "tags":
			g.layouts[int(number(n))] = strings.Fields(value)
		case "had":
			g.counts = append(g.counts, int(number(n)))
		}
	}
	return g
}

// Reload returns the topic as it is now, in its open generation.
func (t *Topic) Reload(ctx context.Context) (*Topic, error) {
	stored, err := t.do(ctx, "HGETALL", t.home.key(partMeta))
	if err != nil {
		return nil, err
	}
	meta := stored.fields()
	if meta["id"] != t.id {
		return nil, refusal("lost", nil)
	}
	if err := checkFormat(meta); err != nil {
		return nil, err
	}
	now := *t
	now.describe(meta)
	return &now, nil
}

// describe sets all that meta tells.
func (t *Topic) describe(meta map[string]string) {
	t.id, t.Retention, t.Paused = meta["id"], readRetention(meta), meta["paused"] == "1"
	t.generations, t.Feed = readGenerations(meta), readFeed(meta)
	t.generation, t.tags = t.open, t.layouts[t.open]
	if known := t.Latest(); known == nil || known.open < t.open {
		t.latest.Store(t.at(t.open))
	}
}

// Latest returns the topic in the newest generation that this process has seen open.
func (t *Topic) Latest() *Topic { return t.latest.Load() }

// at returns t in one of the generations that it knows.
func (t *Topic) at(generation int) *Topic {
	other := *t
	other.generation, other.tags = generation, t.layouts[generation]
	return &other
}

// between returns t in each generation from one to another, in order.
func (t *Topic) between(first, last int) (views []*Topic) {
	for _, n := range slices.Sorted(maps.Keys(t.layouts)) {
		if first <= n && n <= last {
			views = append(views, t.at(n))
		}
	}
	return views
}

// Generation returns the number of t's generation, from 1.
func (t *Topic) Generation() int { return t.generation }

// Since returns t in each generation that has records, from one on.
func (t *Topic) Since(generation int) []*Topic { return t.between(max(generation, t.oldest), t.open) }

// EndsAt reports whether no retired generation is known to have had a record after these counts of one's shards.
func (t *Topic) EndsAt(generation int, counts []uint64) bool {
	var total uint64
	for _, n := range counts {
		total += n
	}
	return t.retired < generation || t.retired == generation && t.retiredTotal == total
}

// Incarnation tells a topic from the others that have had its name.
func (t *Topic) Incarnation() uint32 { return uint32(xxhash.Sum64String(t.id)) }

// Intended returns t in the generation that a reshard in hand will open, or nil.
func (t *Topic) Intended() *Topic {
	if last := slices.Max(slices.Collect(maps.Keys(t.layouts))); last > t.open {
		return t.at(last)
	}
	return nil
}

// Had reports whether the topic had so many shards before a reshard.
func (t *Topic) Had(shards int) bool { return slices.Contains(t.counts, shards) }

// find returns t in a generation, which may be later than it knew of.
func (t *Topic) find(ctx context.Context, generation int) (*Topic, error) {
	if t.layouts[generation] == nil {
		var err error
		if t, err = t.Reload(ctx); err != nil {
			return nil, err
		}
	}
	if t.layouts[generation] == nil {
		return nil, fmt.Errorf("%w: generation %d is gone", ErrResharding, generation)
	}
	return t.at(generation), nil
}
