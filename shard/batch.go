package shard

import (
	"context"

	"github.com/ticklane/ticklane/shard/internal/engine"
)

// A BatchHandler applies the next records of many keys at once, such as by one
// statement for all of them. All else that is said of a [Handler] holds.
//
// Its error is for what is no record's fault, such as a database that is away. The
// call is undone, and the shard backs off and tries again without end, so nothing
// becomes a dead letter. A time-out counts as such an error. After a panic or a [Permanent]
// error the records are tried in smaller batches, until the one that causes it fails alone.
// After any failure the next call has one record, and twice as many after each success.
type BatchHandler[S any] func(ctx context.Context, batch []KeyBatch[S]) error

// A KeyBatch is one key's part of a batch.
type KeyBatch[S any] struct {
	Key   string
	State *S
	// Records are in order, and there is at least one. Only the first can be a
	// timer, and they were stored close together: see [WithShortestTimer].
	Records []*Record
}

// Fail undoes what the call did to this key, which then waits alone. Its records come
// again, one at first and then more, and an attempt is counted for one that fails alone.
// After a [context.DeadlineExceeded] it is retried in a batch of its own. Fail(nil) does nothing.
func (k KeyBatch[S]) Fail(err error) { k.Records[0].call().Fail(err) }

// ConsumeBatches is [Consume] for a handler of batches: see [WithBatch]. A batch has
// records of one shard, and a member's shards run side by side. The members of a
// group may use either function.
func ConsumeBatches[S any](ctx context.Context, topic *Topic, group string, handler BatchHandler[S], opts ...Option) error {
	return consume(ctx, topic, group, handler.internal(), true, opts)
}

func (h BatchHandler[S]) internal() engine.Handler[S] {
	if h == nil {
		return nil
	}
	return func(ctx context.Context, b *engine.Batch[S]) error {
		return h(ctx, engine.ByKey(b, func(c *engine.Call) *Record { return (*Record)(c) },
			func(key string, state *S, records []*Record) KeyBatch[S] { return KeyBatch[S]{key, state, records} }))
	}
}
