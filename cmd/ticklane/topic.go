package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/connect"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

const (
	maxShards   = 1024
	maxReplicas = 64
)

// withRedis runs work with a client of --redis.
func (a *app) withRedis(ctx context.Context, work func(redis.UniversalClient) error) error {
	endpoint, err := connect.Parse(a.redis)
	if err != nil {
		return usage(err)
	}
	rdb, err := endpoint.Open(ctx)
	if err != nil {
		return err
	}
	defer rdb.Close()
	return endpoint.Advise(work(rdb))
}

// topicFlags are those of a command that writes to a topic, and creates it if need be.
type topicFlags struct {
	shards, replicas int
	linger           time.Duration
}

func (f *topicFlags) add(fs *pflag.FlagSet) {
	fs.Var(parsed(&f.shards, "", between(1, maxShards)), "shards", "`N` shards for a new topic (default 16); an existing one must have as many")
	replicasFlag(fs, &f.replicas)
	lingerFlag(fs, &f.linger)
}

func lingerFlag(fs *pflag.FlagSet, dst *time.Duration) {
	fs.Var(parsed(dst, "", atLeast(0)), "linger", "keep round trips to Redis at least `TIME` apart, up to 1s, to trade latency for its CPU")
}

func replicasFlag(fs *pflag.FlagSet, dst *int) {
	fs.Var(parsed(dst, "", between(0, maxReplicas)), "wait-replicas", "count a write as stored only once `N` replicas have it")
}

// withTopic runs work on --topic, which it creates if there is none.
func (a *app) withTopic(ctx context.Context, f topicFlags, work func(*shard.Topic) error) error {
	return a.withRedis(ctx, func(rdb redis.UniversalClient) error {
		topic, err := shard.Open(ctx, rdb, a.topic, shard.WithShards(f.shards), shard.WaitReplicas(f.replicas), shard.WithLinger(f.linger), shard.WithLogger(a.log))
		if err != nil {
			return err
		}
		return work(topic)
	})
}

// An existing topic is --topic for a command that must not create it.
type existing struct {
	*shard.Topic
	admin *admin.Admin
	rdb   redis.UniversalClient
}

// withExisting runs work on --topic, which must exist.
func (a *app) withExisting(ctx context.Context, work func(existing) error) error {
	return a.withRedis(ctx, func(rdb redis.UniversalClient) error {
		topic, err := a.openExisting(ctx, rdb, a.topic)
		if errors.Is(err, shard.ErrNotFound) {
			return fmt.Errorf("there is no topic %q: check --topic and --redis, or run generate, replay or evaluate to create it", a.topic)
		} else if err != nil {
			return err
		}
		return work(topic)
	})
}

func (a *app) openExisting(ctx context.Context, rdb redis.UniversalClient, name string) (topic existing, err error) {
	topic.rdb = rdb
	if topic.Topic, err = shard.Open(ctx, rdb, name, shard.MustExist(), shard.WaitReplicas(a.waitReplicas), shard.WithLogger(a.log)); err == nil {
		topic.admin, err = admin.Open(ctx, rdb, name)
	}
	return topic, err
}

// onTopic is runs for an action on an existing topic.
func (a *app) onTopic(act func(ctx context.Context, topic existing, args []string) error) func(*cobra.Command, []string) error {
	return a.runs(func(ctx context.Context, args []string) error {
		return a.withExisting(ctx, func(topic existing) error { return act(ctx, topic, args) })
	})
}
