package committed

import (
	"cmp"
	"context"
	"sync"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/records"
)

const maxTrace = 100_000

// Trace returns the traced ticks that the group has committed
// since the last Trace, in that order. It drops all but the first 100,000.
func Trace(ctx context.Context, topic *shard.Topic, group string) ([]records.Traced, error) {
	output, err := topic.Output(ctx, group, records.Trace)
	if err != nil {
		return nil, err
	}
	var trace []records.Traced
	var mu sync.Mutex // members may trace different symbols
	seen := map[shard.ID]bool{}
	err = shard.Consume(ctx, output, "readers", func(_ context.Context, r *shard.Record, _ *struct{}) error {
		t, err := records.TracedTick(r)
		if err != nil {
			return shard.Permanent(err)
		}
		mu.Lock()
		defer mu.Unlock()
		// A handler can be called again for a record whose commit was in doubt.
		if !seen[r.ID()] && len(trace) < maxTrace {
			seen[r.ID()], trace = true, append(trace, t)
		}
		return nil
	}, shard.Drain())
	return trace, cmp.Or(err, ctx.Err())
}
