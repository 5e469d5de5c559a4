package member

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/compete"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/server"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ErrForeignConsumers is what package shard documents.
var ErrForeignConsumers = errors.New("the Redis group has consumers that are not ticklane's")

// A Start says where a new group begins: at a time, at a plain entry, or now. The zero Start is the beginning.
type Start struct {
	Time  time.Time
	Entry wire.ID
	Now   bool
}

func (m *member) join(ctx context.Context, group string) (err error) {
	// This first call goes past the loop, which could not give up on a Cluster's slot map.
	if err := server.Preflight(ctx, m.topic.With(m.conn.Client)); err != nil {
		return err
	}
	if err := plain.Check(ctx, m.topic); err != nil {
		return err
	}
	mode := topology.Ordered
	if m.cfg.Competing {
		mode, err = topology.Competing, m.mayCompete(ctx, group)
	}
	if err == nil {
		err = m.register(ctx, group, mode)
	}
	if err == nil && m.decode != nil && !m.cfg.Competing && !m.topic.IsOutput() {
		err = m.group.AnnounceDecoder(ctx)
	}
	if err == nil && m.cfg.Competing {
		err = compete.TakeEarly(ctx, m.group, m.retrier)
	}
	return err
}

func (m *member) mayCompete(ctx context.Context, group string) error {
	if m.topic.IsOutput() {
		return errors.New("an output has no plain stream; consume it in ordered mode")
	}
	strangers, err := redisgroup.Strangers(ctx, m.topic, group)
	if len(strangers) > 0 && !m.cfg.Adopt {
		return fmt.Errorf("%w: %q", ErrForeignConsumers, strings.Join(strangers[:min(len(strangers), 5)], ", "))
	}
	return err
}

func (m *member) register(ctx context.Context, group string, mode topology.Mode) error {
	var b topology.Beginning
	existing, err := m.topic.Group(ctx, group)
	if err == nil {
		err = existing.Mode.Check(mode)
	} else if errors.Is(err, fault.ErrNotFound) {
		b, err = m.beginning(ctx, group)
	}
	if err == nil && m.cfg.OpenDecoder != nil {
		m.decode, m.stopDecoder, err = m.cfg.OpenDecoder(ctx)
	}
	if err != nil {
		return err
	}
	var isNew bool
	m.group, isNew, err = m.topic.Register(ctx, group, mode, b)
	switch {
	case err != nil || !isNew:
		return err
	case b.Lost > 0:
		return task.Of(m.group, m.topic.Home()).Current().Shard(0).Inherit(ctx, b.Lost)
	case b.Adopted || m.cfg.Start.Now || m.cfg.Start == Start{}:
		return nil
	}
	truncated, err := m.truncated(ctx)
	if truncated {
		m.cfg.Log.Warn("the group starts at a time whose records are no longer retained, so its results may be partial", zap.Time("from", m.startTime()))
	}
	return err
}

// beginning returns that of a new group.
func (m *member) beginning(ctx context.Context, group string) (b topology.Beginning, err error) {
	switch {
	case m.cfg.Competing || m.topic.IsOutput():
	case m.cfg.Adopt:
		return m.adopt(ctx, group)
	default:
		err = m.mayBegin(ctx, group)
	}
	switch start := m.cfg.Start; {
	case err != nil || !start.Now && start.Entry == wire.ID{}:
		return topology.Beginning{At: max(0, wire.MicrosOf(start.Time)), After: plain.Before(start.Time)}, err
	case !m.topic.IsOutput():
		return m.inPlainStream(ctx)
	case !start.Now:
		return b, errors.New("an output has no plain entries; begin at a time")
	}
	now, err := m.topic.Time(ctx)
	return topology.Beginning{At: wire.MicrosOf(now)}, err
}

// inPlainStream returns a beginning at an entry, or else after the last.
func (m *member) inPlainStream(ctx context.Context) (topology.Beginning, error) {
	stream, err := plain.TakeMeasure(ctx, m.topic)
	b := topology.Beginning{At: wire.MicrosOf(stream.At), After: stream.Last}
	if entry := m.cfg.Start.Entry; !m.cfg.Start.Now {
		b = topology.Beginning{After: entry.Previous()}
		if err == nil && entry.Compare(stream.Last) > 0 {
			err = fmt.Errorf("it cannot begin at the entry %v, since the stream ends at %v", entry, stream.Last)
		}
	}
	if !m.cfg.Competing {
		b.After = stream.Follow(stream.Routed).Raise(b.After)
	}
	return b, err
}

func (m *member) startTime() time.Time {
	if entry := m.cfg.Start.Entry; entry != (wire.ID{}) {
		return wire.TimeOf(entry)
	}
	return m.cfg.Start.Time
}

// truncated reports whether the group starts before what is retained.
func (m *member) truncated(ctx context.Context) (bool, error) {
	if m.cfg.Competing {
		return plain.TrimmedSince(ctx, m.topic, m.group.After())
	}
	return m.trimmedSince(ctx, wire.MicrosOf(m.startTime()))
}

func (m *member) trimmedSince(ctx context.Context, at wire.Micros) (bool, error) {
	heads, err := log.ReadHeads(ctx, m.topic.Slots()...)
	return slices.ContainsFunc(heads, func(h log.Head) bool { return h.Trimmed().Since(at) }), err
}
