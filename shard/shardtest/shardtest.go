// Package shardtest runs a handler with no Redis, on the engine that a member uses.
//
// So a failure is undone, a panic is an error, a repeated idempotency key is dropped,
// and the limits are the same. A [Driver] has a member's options, retries and timers,
// and a clock that the test moves. [Run] gives each record one call.
package shardtest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Record is an input or an output.
type Record struct {
	Key            string
	Value          []byte
	IdempotencyKey string
	Headers        map[string]string
	// Fields are those of a plain entry. One named "value" is Value.
	Fields map[string]string
	// Time is what Record.Time gives the handler. Zero stands for the present time.
	// An Entry has its own.
	Time time.Time
	// Addressed, Entry and Emitter are what the methods of those names give the handler.
	Addressed bool
	Entry     shard.ID
	Emitter   shard.Emitter
}

// A Result is what a group would have committed.
type Result[S any] struct {
	States map[string]S
	// Rows holds each key's rows by name, and Outputs each output's records.
	Rows    map[string]map[string][]byte
	Outputs map[string][]Record
	// Errors has the failure of each record, or nil, in the order of the input.
	Errors []error
}

// Run calls handler for each record in turn, once: after a failure its key goes on. The
// first has the ID 1-1, the next 1-2, and so on. An error means that a record, the state or an
// output cannot be stored.
func Run[S any](ctx context.Context, handler shard.Handler[S], records ...Record) (*Result[S], error) {
	failures := make([]error, len(records))
	d, err := New(ctx, handler, shard.WithAttempts(1), shard.SkipDead(), shard.OnDead(func(l shard.DeadLetter) {
		if l.ID.Major == 1 {
			failures[l.ID.Minor-1] = l.Err
		}
	}))
	if err != nil {
		return nil, err
	}
	defer d.Close()
	for _, r := range records {
		if err := d.Send(r); err != nil {
			return nil, err
		}
	}
	states, err := d.States()
	if err != nil {
		return nil, err
	}
	result := &Result[S]{states, d.stored.rows, map[string][]Record{}, failures}
	for name, records := range d.stored.outputs {
		if name.Kind == "" {
			result.Outputs[name.Name] = records
		}
	}
	return result, nil
}

// chunk returns r as the nth record of a shard.
func (r Record) chunk(n uint64, stored time.Time) (engine.Chunk, error) {
	ext := wire.Ext{}.WithIdempotencyKey(r.IdempotencyKey)
	for name, value := range r.Headers {
		ext = ext.WithHeader(name, value)
	}
	if r.Addressed {
		ext = ext.WithAddressee(groupName)
	}
	if r.Entry != (shard.ID{}) {
		ext = ext.WithEntry(r.Entry, 0)
	}
	if r.Emitter != (shard.Emitter{}) {
		ext = ext.WithEmitter(wire.Emitter(r.Emitter))
	}
	if err := wire.Check(r.Key, r.Value, ext); err != nil {
		return engine.Chunk{}, fmt.Errorf("record %d: %w", n, err)
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(r.Fields)) {
		fields = append(fields, name, r.Fields[name])
	}
	if value, ok := r.Fields[wire.ValueField]; ok {
		r.Value = []byte(value)
	}
	if fields != nil {
		ext = ext.WithFields(fields)
	}
	return engine.Chunk{
		Records: wire.Records{}.Append(r.Key, r.Value, ext), Count: 1,
		First: wire.ID{Major: 1, Minor: n}, Appended: stored, End: wire.Position{Count: n},
	}, nil
}

func recordOf(r wire.Record) Record {
	from, _ := r.Ext.Emitter()
	out := Record{Key: string(r.Key), Value: bytes.Clone(r.Value), IdempotencyKey: r.Ext.IdempotencyKey(), Emitter: shard.Emitter(from)}
	if headers := maps.Collect(r.Ext.Headers()); len(headers) > 0 {
		out.Headers = headers
	}
	return out
}
