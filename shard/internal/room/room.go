// Package room keeps a topic within its retention, and its servers below their maxmemory.
//
// What passes data on, or frees it, runs on a full server, and what takes in new work waits: see reserve.lua.
// Only what is finished is ever given up.
package room

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// Retain applies the retention to a topic, its outputs and its plain stream.
func Retain(ctx context.Context, t *topology.Topic) error {
	failure := log.Trim(ctx, t)
	if t.PlainTrimming() == topology.Never {
		return failure
	}
	now, err := t.Time(ctx)
	if err == nil {
		_, err = plain.Trim(ctx, t, keptPlain(t, now))
	}
	return cmp.Or(failure, err)
}

func keptPlain(t *topology.Topic, now time.Time) plain.Kept {
	if t.PlainTrimming() == topology.AtOnce {
		return plain.Kept{}
	}
	return plain.Kept{Since: now.Add(-t.Retention().Age), Bytes: t.Retention().Bytes}
}

// Mendable reports whether Mend has anything to do about a failure.
func Mendable(err error) bool {
	return errors.Is(err, fault.ErrStale) || fault.Is[fault.FullError](err) || fault.OutOfMemory(err)
}

// Mend does what it can about the failure of a write to a slot. It returns nil if that is worth another try at once.
func Mend(ctx context.Context, slot topology.Slot, failure error) error {
	if err := slot.Sync(ctx); err != nil {
		return err
	}
	if fault.OutOfMemory(failure) {
		_, _ = relieve(ctx, slot.Topic, slot.Index) // the failure says more
	}
	full, isFull := errors.AsType[fault.FullError](failure)
	if !isFull {
		if errors.Is(failure, fault.ErrStale) {
			return nil
		}
		return failure
	}
	staysFull, holder, err := log.TrimFull(ctx, topology.Slot{Topic: slot.Topic.Relative(full.Path), Index: slot.Index})
	if err != nil || !staysFull && !full.Piled {
		return err
	}
	full.Group = holder
	return full
}
