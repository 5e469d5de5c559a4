package member

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ErrRedisGroup is what package shard documents.
var ErrRedisGroup = errors.New("the stream has a Redis group of this name")

const (
	// A Redis group's consumers count as stopped once they have been quiet for so long. They are looked at every quietEvery.
	quietFor, quietEvery = 10 * time.Second, 100 * time.Millisecond
	// maxPending bounds the pending entries that are taken over, which every slot lists.
	maxPending = 100_000
)

// mayBegin refuses a new ordered group that would silently repeat the work of a Redis group.
func (m *member) mayBegin(ctx context.Context, group string) error {
	groups, err := plain.RedisGroups(ctx, m.topic)
	if plain.HasRedisGroup(groups, group) {
		return ErrRedisGroup
	}
	return err
}

// adopt returns where a new ordered group begins that takes over a Redis group.
func (m *member) adopt(ctx context.Context, group string) (b topology.Beginning, err error) {
	if err := m.awaitQuiet(ctx, group); err != nil {
		return b, err
	}
	place, err := redisgroup.PlaceOf(ctx, m.topic, group, maxPending+1)
	var stream plain.Measure
	if err == nil {
		stream, err = plain.TakeMeasure(ctx, m.topic)
	}
	switch {
	case err != nil || place == nil && stream.Length == 0: // so the same command serves a new installation
		return b, err
	case place == nil:
		return b, errors.New("the stream has no Redis group of this name to adopt; check the name, or begin a group without adopting")
	case len(place.Pending) > maxPending:
		return b, fmt.Errorf("the Redis group has more than %d pending entries; acknowledge those that are done, or begin another group at an entry", maxPending)
	}
	routed := stream.Follow(stream.Routed)
	b = topology.Beginning{After: routed.Raise(slices.MinFunc([]wire.ID{place.Delivered, stream.Last}, wire.ID.Compare)), Adopted: true}
	for _, id := range place.Pending {
		b.Pending = append(b.Pending, routed.Raise(id))
	}
	if err := m.checkRetained(ctx, place, routed.At); err != nil {
		return b, err
	}
	if routed.At == (wire.ID{}) { // or the shards have what the stream had
		b.Lost = place.Gone
		m.tellOfGone(place)
	}
	m.cfg.Log.Info("taking over the Redis group", zap.Int("pending", len(place.Pending)), zap.Stringer("after", place.Delivered))
	return b, nil
}

func (m *member) tellOfGone(place *redisgroup.Place) {
	if place.Gone > 0 {
		m.cfg.Log.Error("data was lost: entries were removed before the Redis group had finished them", zap.Int64("entries", place.Gone))
	}
	if place.Unsure {
		m.cfg.Log.Warn("the stream has been trimmed up to where the Redis group had come, and Redis cannot tell whether beyond")
	}
}

// awaitQuiet returns once the Redis group's consumers have stopped, and fails if they have not.
func (m *member) awaitQuiet(ctx context.Context, group string) error {
	for before := time.Duration(-1); ; {
		place, err := redisgroup.PlaceOf(ctx, m.topic, group, 0)
		switch {
		case err != nil || place == nil || place.Idle >= quietFor:
			return err
		case place.Idle < before:
			return errors.New("the Redis group's consumers are still reading; stop them first")
		case before < 0:
			m.cfg.Log.Info("making sure that the Redis group's consumers have stopped", zap.Duration("for", (quietFor-place.Idle).Round(time.Second)))
		}
		before = max(place.Idle, quietEvery/2)
		if !sched.Sleep(ctx, m.cfg.Scheduler, quietEvery) {
			return ctx.Err()
		}
	}
}

// checkRetained fails if entries that the Redis group has yet to finish were routed for other groups, and may have left the shards.
func (m *member) checkRetained(ctx context.Context, place *redisgroup.Place, routed wire.ID) error {
	first := place.Delivered
	if len(place.Pending) > 0 {
		first = place.Pending[0]
	} else if first.Compare(routed) >= 0 {
		return nil
	}
	trimmed, err := m.trimmedSince(ctx, wire.MicrosOf(wire.TimeOf(first)))
	if trimmed {
		return fmt.Errorf("the Redis group has yet to finish entries from %v on, which the topic's shards no longer retain; let its own consumers catch up first", first)
	}
	return err
}

// tellOfOldConsumers is for those that were not seen to be active, or have been started again.
func (m *member) tellOfOldConsumers(ctx context.Context) {
	if !m.group.Adopted() {
		return
	}
	place, _ := redisgroup.PlaceOf(ctx, m.topic, m.group.Name, 0) // or the next time
	if place != nil && place.Idle < houseEvery {
		m.cfg.Log.Error("the Redis group that was taken over is being read, so entries are handled twice; stop its consumers")
	}
}
