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
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/server"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ErrForeignConsumers is what package shard documents.
var ErrForeignConsumers = errors.New("the Redis group has consumers that are not ticklane's")

// A Start says where a new group begins: at a time, or else now. The zero Start is the beginning.
type Start struct {
	Time time.Time
	Now  bool
}

func (m *member) join(ctx context.Context, group string) (err error) {
	// This first call goes past the loop, which could not give up on a Cluster's slot map.
	if err := server.Preflight(ctx, m.topic.With(m.conn.Client)); err != nil {
		return err
	}
	if err := plain.Check(ctx, m.topic); err != nil {
		return err
	}
	mode, decodes := topology.Ordered, m.cfg.Decode != nil && !m.cfg.Competing && !m.topic.IsOutput()
	if m.cfg.Competing {
		mode, err = topology.Competing, m.mayCompete(ctx, group)
	} else if decodes {
		_, err = m.topic.Settings("").Init(ctx, decoderSetting, "custom")
	}
	if err == nil {
		err = m.register(ctx, group, mode)
	}
	if err == nil && decodes {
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
	start, after, err := m.start(ctx)
	if err != nil {
		return err
	}
	var isNew bool
	if m.group, isNew, err = m.topic.Register(ctx, group, mode, start, after); err != nil || !isNew || m.cfg.Start.Time.IsZero() {
		return err
	}
	truncated, err := m.truncated(ctx)
	if truncated {
		m.cfg.Log.Warn("the group starts at a time whose records are no longer retained, so its results may be partial", zap.Time("from", m.cfg.Start.Time))
	}
	return err
}

// start returns where the group begins in the shards and in the plain stream, if it is new.
func (m *member) start(ctx context.Context) (at wire.Micros, after wire.ID, err error) {
	switch start := m.cfg.Start; {
	case !start.Now:
		return max(0, wire.MicrosOf(start.Time)), plain.Before(start.Time), nil
	case m.topic.IsOutput():
		now, err := m.topic.Time(ctx)
		return wire.MicrosOf(now), after, err
	}
	measure, err := plain.TakeMeasure(ctx, m.topic)
	if m.cfg.Competing {
		return wire.MicrosOf(measure.At), measure.Last, err
	}
	return wire.MicrosOf(measure.At), measure.LastInShards(), err
}

// truncated reports whether the group starts before what is retained.
func (m *member) truncated(ctx context.Context) (bool, error) {
	if m.cfg.Competing {
		return plain.TrimmedSince(ctx, m.topic, m.group.After())
	}
	heads, err := log.ReadHeads(ctx, m.topic.Slots()...)
	return slices.ContainsFunc(heads, func(h log.Head) bool { return h.Trimmed().Since(m.group.Start) }), err
}
