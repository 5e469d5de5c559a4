package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	// ErrNotFound is wrapped by the error for a topic or a group that does not exist.
	ErrNotFound = fault.ErrNotFound
	// ErrLost is wrapped by the error that ends a publisher or a member when
	// Redis no longer has what it had acknowledged.
	ErrLost = fault.ErrLost
	// ErrOldFormat is wrapped by the error for what an earlier release has stored, and ticklane upgrade has yet to convert.
	ErrOldFormat = fault.ErrOldFormat
)

// A Topic is a named set of shards, and the plain stream: the Redis key of the
// same name, to which any client may XADD. It is safe for concurrent use, and
// needs no closing.
type Topic struct {
	inner  *topology.Topic
	server connector
	log    *zap.Logger
	linger time.Duration
}

// A TopicOption changes how a topic is opened.
type TopicOption func(*topicConfig)

type topicConfig struct {
	shards, slots, replicas int
	mustExist               bool
	linger                  time.Duration
	log                     *zap.Logger
}

// WithShards sets the number of shards of a new topic, 1 to 1,024, and refuses
// an existing one that has another, or only warns if a reshard changed it from n.
// With 0 a new topic has 16, and any is accepted. The number is rounded up to a multiple of the slots.
func WithShards(n int) TopicOption { return func(c *topicConfig) { c.shards = n } }

// WithSlots sets over how many of a Cluster's hash slots a new topic is spread, 1 to 64, and refuses an existing
// one that has another number. That is at most how many masters it uses, and never changes. With 0 a new topic has
// one unless the client is a Cluster's, and there 16, or as many as it has shards if those are fewer.
func WithSlots(n int) TopicOption { return func(c *topicConfig) { c.slots = n } }

// MustExist makes Open fail with [ErrNotFound] rather than create the topic.
func MustExist() TopicOption { return func(c *topicConfig) { c.mustExist = true } }

// WaitReplicas makes what is published or committed through this Topic count
// as stored only once n replicas have it.
func WaitReplicas(n int) TopicOption { return func(c *topicConfig) { c.replicas = n } }

// WithLinger keeps the round trips of this Topic's publishers and members at least
// d apart, up to a second, so that each carries more and Redis has less to do. By
// default they are 1 to 2 ms apart, and Publish sends at once.
// A record after a quiet spell never waits, nor does a full frame or a Flush.
func WithLinger(d time.Duration) TopicOption { return func(c *topicConfig) { c.linger = d } }

// The lingers of those who set none. A member's is shorter, so that it is waiting when the next append comes.
const publisherLinger, memberLinger = 2 * time.Millisecond, time.Millisecond

// WithLogger sets the logger of the topic's publishers and members. The default is zap.L().
func WithLogger(log *zap.Logger) TopicOption { return func(c *topicConfig) { c.log = log } }

// Open returns the topic of this name, and creates it if need be. The client
// stays the caller's, and must outlive the topic's use. Members connect anew with
// its settings. All else uses it as it is, or on a Cluster its clients of the
// masters, so it should not read from a client-side cache, and hooks are added with OnNewNode.
// The name of a topic, a group or an output has at most 256 bytes.
func Open(ctx context.Context, rdb redis.UniversalClient, name string, opts ...TopicOption) (*Topic, error) {
	var c topicConfig
	for _, opt := range opts {
		opt(&c)
	}
	c.log = cmp.Or(c.log, zap.L())
	client := transport.Wrap(rdb)
	t, err := c.open(ctx, client, name)
	if err != nil {
		return nil, fmt.Errorf("open topic %q: %w", name, err)
	}
	return &Topic{inner: t, server: privateClients{client}, log: c.log, linger: c.linger}, nil
}

func (c topicConfig) open(ctx context.Context, client resp.Client, name string) (*topology.Topic, error) {
	if err := engine.CheckName("topic", name); err != nil {
		return nil, err
	}
	if c.shards < 0 || c.shards > topology.MaxShards {
		return nil, fmt.Errorf("%d shards were asked for; a topic has 1 to %d", c.shards, topology.MaxShards)
	}
	if c.slots < 0 || c.slots > topology.MaxSlots {
		return nil, fmt.Errorf("%d slots were asked for; a topic has 1 to %d", c.slots, topology.MaxSlots)
	}
	if c.replicas < 0 {
		return nil, fmt.Errorf("cannot wait for %d replicas", c.replicas)
	}
	if err := within("the linger", c.linger, 0, time.Second); err != nil {
		return nil, err
	}
	create := &topology.Shape{Shards: c.shards, Slots: c.slots}
	if c.mustExist {
		create = nil
	}
	t, err := topology.Open(ctx, client, name, create)
	if err != nil {
		return nil, err
	}
	switch {
	case c.slots != 0 && c.slots != len(t.Slots()):
		return nil, fmt.Errorf("its number of slots is %d, and cannot be changed to %d", len(t.Slots()), c.slots)
	case c.shards == 0 || t.Round(c.shards) == t.Shards():
	case t.Had(t.Round(c.shards)):
		c.log.Warn("the topic was resharded, and its present number of shards applies",
			zap.String("topic", name), zap.Int("asked", c.shards), zap.Int("shards", t.Shards()))
	default:
		return nil, fmt.Errorf("it has %d shards, not the %d that were asked for", t.Shards(), c.shards)
	}
	if !c.mustExist {
		_ = topology.List(ctx, client, name) // a full server refuses that, and members have to start there
	}
	t.Replicas = c.replicas
	return t, nil
}

// Name returns the topic's name.
func (t *Topic) Name() string { return t.inner.Name }

// Shards returns the number of shards. It follows a reshard once a publisher or
// a member of this Topic has met that.
func (t *Topic) Shards() int { return t.inner.Shards() }

// Time returns the time on Redis's clock, by which records are stamped and timers fire.
func (t *Topic) Time(ctx context.Context) (time.Time, error) { return t.inner.Time(ctx) }

// ShardOf returns which of those shards has a key.
func (t *Topic) ShardOf(key string) int { return wire.HashOf(key).Among(t.Shards()) }

// LastEntry returns the ID of the plain stream's last entry, or the zero ID.
func (t *Topic) LastEntry(ctx context.Context) (ID, error) {
	id, err := plain.LastEntry(ctx, t.inner)
	if err != nil {
		return id, fmt.Errorf("read the plain stream %q: %w", t.Name(), err)
	}
	return id, nil
}

// Output returns what a group emits under a name, as a topic that other groups
// can consume in ordered mode. An ordered group need not exist yet; a competing
// one must. An output that no group consumes ages out, and within 30 s if its name starts with "ticklane.".
func (t *Topic) Output(ctx context.Context, group, name string) (*Topic, error) {
	o, err := t.output(ctx, group, name)
	if err != nil {
		return nil, fmt.Errorf("open output %q of group %q: %w", name, group, err)
	}
	return &Topic{inner: o, server: t.server, log: t.log, linger: t.linger}, nil
}

func (t *Topic) output(ctx context.Context, group, name string) (*topology.Topic, error) {
	if err := errors.Join(engine.CheckName("group", group), engine.CheckName("output", name)); err != nil {
		return nil, err
	}
	return t.inner.Output(ctx, group, wire.Output{Name: name})
}

// Settings are short texts, stored with a topic or a group, on which all of its
// processes must agree. Names that start with "ticklane." are taken.
type Settings struct{ inner topology.Settings }

// Settings returns those of a group, or the topic's own if group is "".
func (t *Topic) Settings(group string) Settings { return Settings{t.inner.Settings(group)} }

// Get returns a setting, and whether it is set.
func (s Settings) Get(ctx context.Context, name string) (string, bool, error) {
	return s.inner.Get(ctx, name)
}

// All returns the settings that are set.
func (s Settings) All(ctx context.Context) (map[string]string, error) { return s.inner.All(ctx) }

// Init sets a setting unless it is set, and returns what it then is.
func (s Settings) Init(ctx context.Context, name, value string) (stored string, err error) {
	return s.inner.Init(ctx, name, value)
}

// Set replaces a setting.
func (s Settings) Set(ctx context.Context, name, value string) error {
	return s.inner.Set(ctx, name, value)
}
