package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
)

// Traffic is what arrives at a topic, whoever handles it.
type Traffic struct {
	Plain Flow
	// Shards are those that publishers use now.
	Shards []Flow
}

// A Flow describes the records of a shard, or the entries of the plain stream. Its rate is that
// of the last 5 s, and for a busy plain stream is estimated from the latest 500 entries.
type Flow = log.Flow

// Traffic describes the topic's streams.
func (a *Admin) Traffic(ctx context.Context) (Traffic, error) {
	traffic, err := a.traffic(ctx)
	if err != nil {
		return traffic, fmt.Errorf("measure topic %q: %w", a.topic.Name, err)
	}
	return traffic, nil
}

func (a *Admin) traffic(ctx context.Context) (Traffic, error) {
	if err := a.topic.Look(ctx, a.topic.Slots()...); err != nil {
		return Traffic{}, err
	}
	now, err := a.topic.Time(ctx)
	var entries Flow
	if err == nil && !a.topic.IsOutput() {
		entries, err = plain.Flow(ctx, a.topic)
	}
	if err != nil {
		return Traffic{}, err
	}
	shards, err := log.Flows(ctx, a.topic, now)
	return Traffic{Plain: entries, Shards: shards}, err
}

// A HotKey has a Share, from 0 to 1, of its shard's latest records.
type HotKey struct {
	Key   string
	Share float64
}

// HotKeys returns the keys among a shard's latest 1,000 or so records, the most
// frequent first. A shard that the topic does not have has none.
func (a *Admin) HotKeys(ctx context.Context, shard int) ([]HotKey, error) {
	var counts map[string]int
	var records int
	t, err := a.topic, a.topic.Look(ctx, a.topic.Home())
	if err == nil && 0 <= shard && shard < t.Shards() {
		counts, records, err = log.SampleKeys(ctx, t, shard)
	}
	if err != nil {
		return nil, fmt.Errorf("sample shard %d of topic %q: %w", shard, a.topic.Name, err)
	}
	var keys []HotKey
	for key, n := range counts {
		keys = append(keys, HotKey{key, float64(n) / float64(records)})
	}
	slices.SortFunc(keys, func(a, b HotKey) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key)) })
	return keys, nil
}
