package redisgroup

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ConsumerInfo describes a name that has read for a competing group in the last day.
type ConsumerInfo struct {
	Name             string
	Live             bool
	Handled, Pending int64
	// Oldest is the time since its oldest pending entry was added.
	Oldest time.Duration
}

// Consumers describes a competing group's consumers, by name.
func (g Group) Consumers(ctx context.Context) ([]ConsumerInfo, error) {
	t := g.Topic
	listed, counts := resp.Command("HGETALL", g.Key(topology.Consumers)), resp.Command("HGETALL", g.Key(topology.Counts))
	clock, summary := resp.CommandAt(t.Name, "TIME"), resp.Command("XPENDING", t.Name, g.Group.Name)
	// The Redis group may be about to be created, or have gone with the stream.
	if err := t.Run(ctx, listed, counts, clock, summary); err != nil && !resp.Says(err, "NOGROUP") {
		return nil, err
	}
	deadlines, handled, pending, now := listed.Reply.Fields(), counts.Reply.Fields(), summary.Reply.At(3).Fields(), clock.Reply.Time()
	names := slices.AppendSeq(slices.Collect(maps.Keys(deadlines)), maps.Keys(pending))
	slices.Sort(names)
	var infos []ConsumerInfo
	for _, name := range slices.Compact(names) {
		info := ConsumerInfo{Name: name, Live: resp.Number(deadlines[name]) > now.UnixMilli(), Handled: resp.Number(handled[name]), Pending: resp.Number(pending[name])}
		if info.Pending > 0 {
			var err error
			if info.Oldest, err = (Consumer{g, g.Sources()[0], name}).oldest(ctx, now); err != nil {
				return nil, err
			}
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// oldest returns the age of c's first pending entry, or 0.
func (c Consumer) oldest(ctx context.Context, now time.Time) (time.Duration, error) {
	for first, err := range c.Pending(ctx) {
		return max(0, now.Sub(wire.TimeOf(first.ID))), err
	}
	return 0, nil
}
