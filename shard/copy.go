package shard

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/move"
	"github.com/ticklane/ticklane/shard/internal/plain"
)

// A Stream is the destination of [Copy].
type Stream struct {
	// Topic is the one whose plain stream gets the entries.
	Topic *Topic
	// MaxLen, if set, is how many entries the stream keeps, read or not.
	MaxLen int64
	// Encode returns the names and values of a record's entry, or none to pass the record over.
	// It may be called concurrently, and more than once for a record.
	Encode func(*Record) []string
}

// Copy is [Consume] for an ordered group that adds each record to a Redis stream,
// exactly once and in order for each key. The entries pass through an outbox, as those of [Record.EmitTo] do.
func Copy(ctx context.Context, topic *Topic, group string, to Stream, opts ...Option) error {
	c, err := newConfig(opts, topic.log.With(zap.String("group", group)))
	if to.Topic == nil || to.Encode == nil || to.MaxLen < 0 || c.member.Competing || to.Topic.inner.IsOutput() || to.Topic.Name() == topic.Name() {
		err = errors.New("a copy needs an ordered group, another topic's stream, a function to encode, and a MaxLen that is not negative")
	}
	if err = errors.Join(err, engine.CheckName("group", group)); err == nil {
		err = plain.Check(ctx, to.Topic.inner)
	}
	if err == nil {
		c.member.Stream = &move.Stream{Topic: to.Topic.inner, Apart: !topic.server.sameServer(to.Topic.server), MaxLen: to.MaxLen}
		codec, _ := engine.NewCodec[struct{}]() // which stores nothing
		err = join(ctx, topic, group, c, engine.Single(to.emit), false, codec)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("copy topic %q as group %q: %w", topic.Name(), group, err)
	}
	return nil
}

func (s Stream) emit(_ context.Context, c *engine.Call, _ *struct{}) error {
	if fields := s.Encode((*Record)(c)); len(fields) > 0 {
		c.EmitEntry(s.Topic.Name(), fields)
	}
	return nil
}
