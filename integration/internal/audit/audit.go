// Package audit reads what a group has committed, and looks for gaps, repeats
// and swaps. It shares no code with the engine, so the two cannot share a mistake.
//
// It expects the work of package tally: each key's records are numbered from 1,
// the state counts them, and the output "trail" has two uvarints for each, the
// record's number and the count.
package audit

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/redis/go-redis/v9"
)

// maxFindings keeps a run that went badly wrong from filling the memory. It is for each kind, or a competing group's swaps would hide a gap.
const maxFindings = 1000

// A Kind is a way to break a promise.
type Kind string

// The kinds of findings.
const (
	Gap      Kind = "gap"      // the record was never committed
	Repeat   Kind = "repeat"   // it was committed again
	Swap     Kind = "swap"     // it was committed after a later one
	Stranger Kind = "stranger" // it was never published
	Miscount Kind = "miscount" // the state disagreed with the trail, at this record or else at the end
)

// A Finding is one record that was not committed as promised.
type Finding struct {
	Kind   Kind
	Key    string
	Number uint64
}

func (f Finding) String() string { return fmt.Sprintf("%s at %s #%d", f.Kind, f.Key, f.Number) }

// Check compares a group's commits with how many records each key was sent, and
// returns the first findings. The group must be at rest.
func Check(ctx context.Context, rdb redis.UniversalClient, topic, group string, sent map[string]uint64) ([]Finding, error) {
	c := &checker{sent: sent, trails: map[string]*trail{}, found: map[Kind]int{}}
	if err := readTrail(ctx, rdb, topic, group, c.step); err != nil {
		return nil, err
	}
	counts, err := readCounts(ctx, rdb, topic, group)
	if err != nil {
		return nil, err
	}
	c.finish(counts)
	return c.findings, nil
}

type checker struct {
	sent     map[string]uint64
	trails   map[string]*trail
	findings []Finding
	found    map[Kind]int
}

// A trail is what has been seen of one key.
type trail struct {
	seen           big.Int // a bit for each number
	highest, count uint64
}

func (c *checker) trail(key string) *trail {
	if c.trails[key] == nil {
		c.trails[key] = new(trail)
	}
	return c.trails[key]
}

func (c *checker) find(kind Kind, key string, number uint64) {
	c.found[kind]++
	if c.found[kind] <= maxFindings {
		c.findings = append(c.findings, Finding{kind, key, number})
	}
}

// step takes the next record that was committed.
func (c *checker) step(key string, number, count uint64) {
	t := c.trail(key)
	if count != t.count+1 {
		c.find(Miscount, key, number)
	}
	t.count = count
	switch {
	case number == 0 || number > c.sent[key]:
		c.find(Stranger, key, number)
		return
	case t.seen.Bit(int(number)) == 1:
		c.find(Repeat, key, number)
	case number < t.highest:
		c.find(Swap, key, number)
	}
	t.seen.SetBit(&t.seen, int(number), 1)
	t.highest = max(t.highest, number)
}

// finish looks for what never came, and compares the states' counts.
func (c *checker) finish(counts map[string]uint64) {
	for _, keys := range []map[string]uint64{c.sent, counts} {
		for key := range keys {
			c.trail(key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.trails)) {
		t := c.trails[key]
		for number := uint64(1); number <= c.sent[key]; number++ {
			if t.seen.Bit(int(number)) == 0 {
				c.find(Gap, key, number)
			}
		}
		if counts[key] != t.count {
			c.find(Miscount, key, 0)
		}
	}
}
