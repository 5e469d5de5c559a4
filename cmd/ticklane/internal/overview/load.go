package overview

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ticklane/ticklane/shard/control"
)

const (
	// A shard is hot at hotSkew times the mean load. The hottest hotShards are
	// sampled, and their hotKeys most frequent keys are named, if they have leastShare.
	hotSkew            = 1.5
	hotShards, hotKeys = 3, 3
	leastShare         = 0.01
	// Under leastRecords, an uneven load is mere chance.
	leastRecords = 100
	// rateSeconds is the time that the rate of a [control.Flow] covers.
	rateSeconds = 5
)

// A HotKey is a [control.HotKey].
type HotKey struct {
	Key   string  `json:"key"`
	Share float64 `json:"share"`
}

func (o *Overview) addTraffic(ctx context.Context, ops *control.Admin) error {
	traffic, err := ops.Traffic(ctx)
	if err != nil {
		return err
	}
	if !o.Ordered() {
		o.Flow = newFlow(traffic.Plain)
		return nil
	}
	var total control.Flow
	for _, f := range traffic.Shards {
		total.Rate, total.Length = total.Rate+f.Rate, total.Length+f.Length
	}
	// A plain entry that waits for the router has arrived too, although no shard counts it yet.
	unrouted := min(traffic.Plain.Rate, float64(o.Router.Lag)/rateSeconds)
	o.Flow, o.Router.Flow = newFlow(control.Flow{Rate: total.Rate + unrouted, Length: total.Length}), newFlow(traffic.Plain)
	if o.Reshard != nil || len(traffic.Shards) != len(o.Shards) {
		return nil // what arrives now goes to other shards than the group's
	}
	for i, f := range traffic.Shards {
		o.Shards[i].Flow = newFlow(f)
	}
	if o.Length < leastRecords {
		return nil
	}
	return o.addHotKeys(ctx, ops, total.Rate)
}

// load is a shard's over the mean: by its share of the rate of all shards or, when that is little, by what is retained.
func (o *Overview) load(s Shard, rate float64) float64 {
	share := float64(s.Length) / float64(o.Length)
	if rate >= leastRecords {
		share = s.Rate / rate
	}
	return share * float64(len(o.Shards))
}

func (o *Overview) addHotKeys(ctx context.Context, ops *control.Admin, rate float64) error {
	busiest := slices.SortedStableFunc(slices.Values(o.Shards), func(a, b Shard) int { return cmp.Compare(o.load(b, rate), o.load(a, rate)) })
	o.Skew = round(o.load(busiest[0], rate), 2)
	for _, s := range busiest[:min(hotShards, len(busiest))] {
		if o.load(s, rate) < hotSkew {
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

func newFlow(f control.Flow) Flow { return Flow{round(f.Rate, 1), f.Length} }

func round(x float64, places int) float64 {
	return math.Round(x*math.Pow10(places)) / math.Pow10(places)
}
