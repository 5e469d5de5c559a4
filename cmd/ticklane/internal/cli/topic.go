package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/connect"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

// The most that the flags take.
const (
	MaxShards   = 1024
	maxSlots    = 64
	maxReplicas = 64
)

// WithRedis runs work with a client of --redis.
func (a *App) WithRedis(ctx context.Context, work func(redis.UniversalClient) error) error {
	endpoint, err := connect.Parse(a.Redis)
	if err != nil {
		return Usage(err)
	}
	rdb, err := endpoint.Open(ctx)
	if err != nil {
		return err
	}
	defer rdb.Close()
	return endpoint.Advise(work(rdb))
}

// TopicFlags are those of a command that writes to a topic, and creates it if need be.
type TopicFlags struct {
	shards, slots, replicas int
	linger                  time.Duration
}

// Add declares the flags.
func (f *TopicFlags) Add(fs *pflag.FlagSet) {
	fs.Var(flags.Parsed(&f.shards, "", flags.Between(1, MaxShards)), "shards", "`N` shards for a new topic (default 16); an existing one must have as many")
	fs.Var(flags.Parsed(&f.slots, "", flags.Between(1, maxSlots)), "slots", "spread a new topic over `N` hash slots (default 16 on a Cluster, and else 1)")
	ReplicasFlag(fs, &f.replicas)
	LingerFlag(fs, &f.linger)
}

// LingerFlag adds --linger.
func LingerFlag(fs *pflag.FlagSet, dst *time.Duration) {
	fs.Var(flags.Parsed(dst, "", flags.AtLeast(0)), "linger", "keep round trips to Redis at least `TIME` apart, up to 1s, to trade latency for its CPU (default 1 to 2ms)")
}

// ReplicasFlag adds --wait-replicas.
func ReplicasFlag(fs *pflag.FlagSet, dst *int) {
	fs.Var(flags.Parsed(dst, "", flags.Between(0, maxReplicas)), "wait-replicas", "count a write as stored only once `N` replicas have it")
}

// WithTopic runs work on --topic, which it creates if there is none.
func (a *App) WithTopic(ctx context.Context, f TopicFlags, work func(*shard.Topic) error) error {
	return a.WithRedis(ctx, func(rdb redis.UniversalClient) error {
		topic, err := a.OpenTopic(ctx, rdb, f)
		if err != nil {
			return err
		}
		return work(topic)
	})
}

// OpenTopic returns --topic, which it creates if need be.
func (a *App) OpenTopic(ctx context.Context, rdb redis.UniversalClient, f TopicFlags) (*shard.Topic, error) {
	return shard.Open(ctx, rdb, a.Topic, shard.WithShards(f.shards), shard.WithSlots(f.slots),
		shard.WaitReplicas(f.replicas), shard.WithLinger(f.linger), shard.WithLogger(a.Log))
}

// An Existing topic is --topic for a command that must not create it.
type Existing struct {
	*shard.Topic
	Admin *control.Admin
	Redis redis.UniversalClient
}

// WithExisting runs work on --topic, which must exist.
func (a *App) WithExisting(ctx context.Context, work func(Existing) error) error {
	return a.WithRedis(ctx, func(rdb redis.UniversalClient) error {
		topic, err := a.OpenExisting(ctx, rdb, a.Topic)
		if errors.Is(err, shard.ErrNotFound) {
			return a.NoTopic()
		} else if err != nil {
			return err
		}
		return work(topic)
	})
}

// NoTopic returns the error for a --topic that does not exist.
func (a *App) NoTopic() error {
	return fmt.Errorf("there is no topic %q: check --topic and --redis, see ticklane topics, or create it with generate, replay, evaluate or run", a.Topic)
}

// CheckGroup fails if the topic lacks --group.
func (a *App) CheckGroup(ctx context.Context, topic Existing) error {
	groups, err := topic.Admin.Groups(ctx)
	if err == nil && !slices.Contains(groups, a.Group) {
		err = fmt.Errorf("topic %q has no group %q; its groups are %q", a.Topic, a.Group, groups)
	}
	return err
}

// OpenExisting opens a topic without creating it.
func (a *App) OpenExisting(ctx context.Context, rdb redis.UniversalClient, name string) (topic Existing, err error) {
	topic.Redis = rdb
	if topic.Topic, err = shard.Open(ctx, rdb, name, shard.MustExist(), shard.WaitReplicas(a.WaitReplicas), shard.WithLogger(a.Log)); err == nil {
		topic.Admin, err = control.Open(ctx, rdb, name)
	}
	return topic, err
}

// OnTopic is runs for an action on an existing topic.
func (a *App) OnTopic(act func(ctx context.Context, topic Existing, args []string) error) func(*cobra.Command, []string) error {
	return a.Runs(func(ctx context.Context, args []string) error {
		return a.WithExisting(ctx, func(topic Existing) error { return act(ctx, topic, args) })
	})
}
