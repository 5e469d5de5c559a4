package compete

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// TakeEarly moves to the inbox the records that were addressed to the group before it existed, and so went to the shards.
func TakeEarly(ctx context.Context, g *topology.Group, retrier *round.Retrier) error {
	for _, slot := range g.Topic.Slots() {
		k := task.Of(g, slot)
		for frame, err := range k.Early(ctx) {
			if err == nil {
				err = sendEarly(ctx, k, frame.Entry, retrier)
			}
			if err == nil {
				err = k.DropEarly(ctx, frame)
			}
			if fault.Is[fault.MovedError](err) { // another member is at it
				return TakeEarly(ctx, g, retrier)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func sendEarly(ctx context.Context, k task.Task, frame log.Entry, retrier *round.Retrier) error {
	sender, err := produce.Resume(ctx, k.Topic, produce.Config{
		Producer: fmt.Sprint("early:", k.Index, ":", k.Group.Name), AsEntries: true, Entries: log.Entries{Addressee: k.Group.Name},
		Patience: produce.DefaultPatience, Retrier: retrier,
	})
	if err != nil {
		return err
	}
	defer sender.Close(ctx)
	sender.Put(func(yield func(*produce.Record) bool) {
		for r := (wire.Record{}); frame.Count > 0; {
			id, _, _ := frame.Next(&r)
			if !yield(&produce.Record{At: id, Key: string(r.Key), Value: r.Value, Ext: r.Ext}) {
				return
			}
		}
	}, log.Witness{})
	for {
		status := sender.Status()
		if status.Err != nil || status.Unsent == wire.MaxID || ctx.Err() != nil {
			return cmp.Or(status.Err, ctx.Err())
		}
		retrier.Scheduler.Wait(status.Changed, ctx.Done())
	}
}
