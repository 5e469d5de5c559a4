package move

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// producerSetting tells a group from a deleted one of its name, whose marks the stream may still have.
const producerSetting = "ticklane.producer"

// A Stream is the plain stream to which a group copies a topic, which is then moved like an outbox.
type Stream struct {
	Topic *store.Topic
	// Apart is set if it may be on another server than the group, so that no script can see both.
	Apart  bool
	MaxLen int64
	// Encode returns the names and values of a record's entry, or none to pass it over.
	Encode func(id wire.ID, r wire.Record, appended time.Time) []string
}

func (s *Stream) resume(ctx context.Context, cfg produce.Config) (*produce.Sender, wire.ID, error) {
	cfg.Entries, cfg.MaxLen = true, s.MaxLen
	return produce.Resume(ctx, s.Topic, s.Topic.Client(), cfg)
}

// prepareStream names the producer, and sends the records that a member with a handler has left parked in the shard.
func (o *outbox) prepareStream(ctx context.Context, group *store.Group) error {
	name, err := group.Topic.Settings(group.Name).Init(ctx, producerSetting, rand.Text())
	if err != nil {
		return err
	}
	o.producer += ":" + name
	unpark := wire.Changes{Checkpoint: o.session.Checkpoint}
	var records []*produce.Record
	for m, err := range o.session.Parked(ctx) {
		if err != nil {
			return err
		}
		if fields := o.cfg.Stream.Encode(m.ID, wire.Record{Key: m.Key, Value: m.Value, Ext: m.Ext}, m.Created); len(fields) > 0 {
			records = append(records, &produce.Record{At: m.ID, Fields: fields})
		}
		unpark.Unpark, unpark.Handled = append(unpark.Unpark, m.ID), unpark.Handled+1
	}
	if unpark.Handled == 0 {
		return nil
	}
	o.commit = &outboxCommit{changes: unpark}
	slices.SortFunc(records, func(a, b *produce.Record) int { return a.At.Compare(b.At) })
	return o.sendParked(ctx, records)
}

func (o *outbox) sendParked(ctx context.Context, records []*produce.Record) error {
	sender, _, err := o.cfg.Stream.resume(ctx, produce.Config{
		Producer: o.producer + ":parked", Patience: produce.DefaultPatience, Retrier: o.cfg.Retrier, Loop: o.cfg.Appends,
	})
	if err != nil {
		return err
	}
	defer sender.Close(ctx)
	sender.Put(slices.Values(records), store.Fence{})
	for sched.Sleep(ctx, o.cfg.Retrier.Scheduler, 5*time.Millisecond) {
		if status := sender.Status(); status.Err != nil || status.Unsent == wire.MaxID {
			return status.Err
		}
	}
	return ctx.Err()
}
