package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// traceOutput is the group's output for the ticks of Config.Trace. A value
// there is a record's ID, a space and the record's value.
const traceOutput = "trace"

const maxTrace = 100_000

// A Traced tick is one that a group committed.
type Traced struct {
	ticker.Tick
	// ID orders a symbol's ticks as they were sent.
	ID shard.ID
}

func emitTrace(r *shard.Record) {
	r.Emit(traceOutput, slices.Concat([]byte(r.ID().String()+" "), r.Value()))
}

// ReadTrace returns the ticks of [Config.Trace] that the group has committed
// since the last ReadTrace, in that order. It drops all but the first 100,000.
func ReadTrace(ctx context.Context, topic *shard.Topic, group string) ([]Traced, error) {
	output, err := topic.Output(ctx, group, traceOutput)
	if err != nil {
		return nil, err
	}
	var trace []Traced
	var mu sync.Mutex // members may trace different symbols
	seen := map[shard.ID]bool{}
	err = shard.Consume(ctx, output, "readers", func(_ context.Context, r *shard.Record, _ *struct{}) error {
		t := Traced{Tick: ticker.Tick{Symbol: r.Key()}}
		id, value, _ := bytes.Cut(r.Value(), []byte(" "))
		if err := errors.Join(t.ID.UnmarshalText(id), t.DecodeValue(value)); err != nil {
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
