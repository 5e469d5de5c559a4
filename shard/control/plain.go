package control

import (
	"context"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A PlainStream describes the topic's.
type PlainStream struct {
	// It has Length entries with about Bytes, of all that were Added.
	Length, Bytes, Added int64
	Trimming             Trimming
	// Holders keep some of them from being trimmed.
	Holders []RedisGroup
}

// A RedisGroup is another program's group that has yet to finish entries of the plain stream.
type RedisGroup struct {
	Name string
	// Age is that of the first of those.
	Age time.Duration
	// Abandoned is set if no consumer has read for it of late.
	Abandoned bool
	// Adopted is set if an ordered group has taken it over.
	Adopted bool
}

// PlainStream describes that of a topic which is no output.
func (a *Admin) PlainStream(ctx context.Context) (s PlainStream, err error) {
	var m plain.Measure
	var holders []plain.Holder
	if err = a.topic.Look(ctx, a.topic.Home()); err == nil {
		m, err = plain.TakeMeasure(ctx, a.topic)
	}
	if err == nil {
		holders, err = plain.Holders(ctx, a.topic)
	}
	if err != nil {
		return s, fmt.Errorf("describe the plain stream %q: %w", a.topic.Name, err)
	}
	s = PlainStream{Length: m.Length, Bytes: plain.Bytes(ctx, a.topic), Added: m.Added, Trimming: a.topic.PlainTrimming()}
	for _, h := range holders {
		heir := a.topic.KnownGroup(h.Group)
		s.Holders = append(s.Holders, RedisGroup{h.Group, max(0, m.At.Sub(wire.TimeOf(h.First))), h.Idle >= task.StallAfter, heir != nil && heir.Adopted()})
	}
	return s, nil
}
