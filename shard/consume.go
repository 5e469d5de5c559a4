package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/member"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/sched"
)

// ErrForeignConsumers is wrapped by the error of a competing member that would
// take entries away from another program: see [Adopt].
var ErrForeignConsumers = member.ErrForeignConsumers

// ErrRedisGroup is wrapped by the error for a new ordered group that has the name of a Redis group
// on the plain stream, and would handle that one's entries again: see [Adopt].
var ErrRedisGroup = member.ErrRedisGroup

// alone is for the calls that are suspected of killing the process.
var alone sched.Mutex

// Consume makes this process a member of a group, which it creates if need be,
// and calls handler for its share of the topic's records.
//
// When ctx is cancelled, it finishes the running calls, commits, hands its work
// to the other members and returns nil. It rides out an outage of Redis, and
// returns an error only for what no retry can mend, such as [ErrLost].
//
// It opens a handful of connections of its own to each master, and one for each slot, with the options of the
// topic's client but without its hooks.
func Consume[S any](ctx context.Context, topic *Topic, group string, handler Handler[S], opts ...Option) error {
	return consume(ctx, topic, group, handler.internal(), false, opts)
}

func consume[S any](ctx context.Context, topic *Topic, group string, handler engine.Handler[S], batched bool, opts []Option) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("consume topic %q as group %q: %w", topic.Name(), group, err)
		}
	}()
	c, cfgErr := newConfig(opts, topic.log.With(zap.String("group", group)))
	codec, codecErr := engine.NewCodec[S]()
	if handler == nil {
		return errors.New("the handler is nil")
	}
	if err := errors.Join(engine.CheckName("group", group), cfgErr, codecErr); err != nil {
		return err
	}
	for _, warning := range codec.Warnings {
		c.member.Log.Warn(warning)
	}
	return join(ctx, topic, group, c, handler, batched, codec)
}

func join[S any](ctx context.Context, topic *Topic, group string, c config, handler engine.Handler[S], batched bool, codec *engine.Codec[S]) error {
	m := c.member
	if c.decoderSource != nil {
		m.OpenDecoder = func(ctx context.Context) (plain.Decoder, func(), error) {
			decode, stop, err := c.decoderSource(ctx, topic, m.Log)
			return decode.internal(), stop, err
		}
	}
	m.Engines = &engine.Config[S]{
		Topic: topic.Name(), Group: group, Handler: handler, Batched: batched,
		Codec: codec, Policy: m.Policy, Scheduler: sched.Real{}, Alone: &alone,
	}
	m.Linger, m.FetchLinger, m.Scheduler = cmp.Or(topic.linger, memberLinger), topic.linger, sched.Real{}
	m.Connect = func() member.Connection { return topic.server.connect(m.Name, m.Lease) }
	return member.Run(ctx, topic.inner, group, m)
}

// A connector hides go-redis's types, or each package that names a Topic would compile their methods anew.
type connector interface {
	connect(name string, lease time.Duration) member.Connection
	sameServer(connector) bool
}

type privateClients struct{ shared *transport.Client }

func (p privateClients) sameServer(other connector) bool {
	o, ok := other.(privateClients)
	return ok && p.shared.SameServer(o.shared)
}

func (p privateClients) connect(name string, lease time.Duration) member.Connection {
	client, closeClient := p.shared.Private()
	hold := func(ctx context.Context, roster string, pools func() ([]coordinator.Pool, <-chan struct{}), log *zap.Logger, work coordinator.Work) error {
		return coordinator.Run(ctx, client, coordinator.Config{Roster: roster, Pools: pools, Name: name, TTL: lease, Logger: log}, work)
	}
	return member.Connection{Client: client, Close: closeClient, Hold: hold}
}
