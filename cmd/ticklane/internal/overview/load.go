package overview

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ticklane/ticklane/shard/admin"
)

const (
	// A shard is hot at hotSkew times the mean load. The hottest hotShards are
	// sampled, and their hotKeys most frequent keys are named, if they have leastShare.
	hotSkew            = 1.5
	hotShards, hotKeys = 3, 3
	leastShare         = 0.01
	// Under leastRecords, an uneven load is mere chance.
	leastRecords = 100
)

// A HotKey is an [admin.HotKey].
type HotKey struct {
	Key   string  `json:"key"`
	Share float64 `json:"share"`
}

func (o *Overview) addTraffic(ctx context.Context, ops *admin.Admin) error {
	traffic, err := ops.Traffic(ctx)
	if err != nil {
		return err
	}
	if !o.Ordered() {
		o.Flow = newFlow(traffic.Plain)
		return nil
	}
	var total admin.Flow
	for _, f := range traffic.Shards {
		total.Rate, total.Length = total.Rate+f.Rate, total.Length+f.Length
	}
	o.Flow, o.Router.Flow = newFlow(total), newFlow(traffic.Plain)
	if o.Reshard != nil || len(traffic.Shards) != len(o.Shards) {
		return nil // what arrives now goes to other shards than the group's
	}
	for i, f := range traffic.Shards {
		o.Shards[i].Flow = newFlow(f)
	}
	if o.Length < leastRecords {
		return nil
	}
	return o.addHotKeys(ctx, ops)
}

// load is a shard's over the mean: by what arrives or, when that is little, by what is retained.
func (o *Overview) load(s Shard) float64 {
	share := float64(s.Length) / float64(o.Length)
	if o.Rate >= leastRecords {
		share = s.Rate / o.Rate
	}
	return share * float64(len(o.Shards))
}

func (o *Overview) addHotKeys(ctx context.Context, ops *admin.Admin) error {
	busiest := slices.SortedStableFunc(slices.Values(o.Shards), func(a, b Shard) int { return cmp.Compare(o.load(b), o.load(a)) })
	o.Skew = round(o.load(busiest[0]), 2)
	for _, s := range busiest[:min(hotShards, len(busiest))] {
		if o.load(s) < hotSkew {
			break
		}
		keys, err := ops.HotKeys(ctx, s.Shard)
		if err != nil {
			return err
		}
		hot := &o.Shards[s.Shard]
		for _, k := range keys[:min(hotKeys, len(keys))] {
			if k.Share >= leastShare {
				hot.HotKeys = append(hot.HotKeys, HotKey{k.Key, round(k.Share, 3)})
			}
		}
		hot.Note = cmp.Or(hot.Note, "hot")
	}
	return nil
}

func newFlow(f admin.Flow) Flow { return Flow{round(f.Rate, 1), f.Length} }

func round(x float64, places int) float64 {
	return math.Round(x*math.Pow10(places)) / math.Pow10(places)
}
