// Package redisgroup is the Redis consumer group that stands behind a competing group, on the plain stream and on its inbox.
package redisgroup

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

//go:embed lua
var scripts embed.FS

var (
	createScript = script.New(scripts, "create_group")
	tendScript   = script.New(scripts, "tend")
	rewindScript = script.New(scripts, "rewind")
)

// A Group is the one task of a competing group.
type Group struct{ task.Task }

// Of returns that of a group.
func Of(g *topology.Group) Group { return Group{task.Of(g, g.Topic.Home())} }

func (g Group) run(ctx context.Context, calls ...*resp.Call) error {
	return plain.Run(ctx, g.Topic, calls...)
}

// Strangers returns the consumers that are not ticklane's in the Redis group of this name.
func Strangers(ctx context.Context, t *topology.Topic, group string) (strangers []string, err error) {
	if groups, err := plain.RedisGroups(ctx, t); !plain.HasRedisGroup(groups, group) {
		return nil, err
	}
	// Ours are listed before they read, so they must be asked for last.
	consumers := resp.CommandAt(t.Name, "XINFO", "CONSUMERS", t.Name, group)
	ours := resp.Command("HGETALL", t.Home().Space().Group(group).Key(topology.Consumers))
	err = t.Run(ctx, consumers, ours)
	for c := range consumers.Reply.Items() {
		if name := c.Field("name").Text(); err == nil && ours.Reply.Field(name).IsNil() {
			strangers = append(strangers, name)
		}
	}
	return strangers, err
}

// Create readies the group's sources, unless they are ready.
func (g Group) Create(ctx context.Context) error {
	t := g.Topic
	keys := append([]string{t.Name}, g.Keys(topology.Inbox, topology.Progress, topology.Acked)...)
	c := createScript.Call(keys, g.Group.Name, g.Group.After().String(), "")
	if err := g.run(ctx, c); err != nil || c.Reply.Len() == 1 {
		return err
	}
	// Redis does not know how many entries lie before a start in the middle.
	r := c.Reply.Rest()
	settled, length, last, cursor := r.At(0).Int(), r.At(1).Int(), r.At(2).Text(), r.At(3).Text()
	if cursor == "0-0" {
		settled, cursor = settled-length, last
	}
	for _, err := range log.Items(ctx, t.Client, t.Name, "("+cursor, last, script.Page) {
		settled--
		if err != nil {
			return err
		}
	}
	return g.run(ctx, createScript.Call(keys, g.Group.Name, g.Group.After().String(), settled))
}

// Tend lists a consumer as live for ttl, or as gone if that is 0, and tidies the group. It
// returns how many entries have newly turned out to be lost, and other programs' consumers.
func (g Group) Tend(ctx context.Context, consumer string, ttl, claimAfter time.Duration) (lost int64, strangers []string, err error) {
	keys := append([]string{log.HeadKey(g.Slot), g.Topic.Name},
		g.Keys(topology.Inbox, topology.Progress, topology.Consumers, topology.Counts, topology.Receipts, topology.Acked)...)
	field, identity := g.Group.Identity()
	c := tendScript.Call(keys, field, identity, g.Group.Name, consumer, ttl.Milliseconds(), claimAfter.Milliseconds())
	err = g.run(ctx, c)
	if errors.Is(err, fault.ErrStale) {
		err = g.restore(ctx, c)
	}
	if err != nil {
		return 0, nil, err
	}
	return c.Reply.At(1).Int(), c.Reply.Texts()[2:], nil
}

// restore makes anew what a failover has taken back of the group, unless that is deleted, and repeats a call.
func (g Group) restore(ctx context.Context, c *resp.Call) error {
	if err := cmp.Or(g.Sync(ctx), g.Group.Check()); err != nil {
		return err
	}
	if err := g.Create(ctx); err != nil {
		return err
	}
	return g.run(ctx, c)
}

// Rewind moves the group back to after an entry.
func (g Group) Rewind(ctx context.Context, after wire.ID, r task.Rewind) (done task.Rewound, err error) {
	t := g.Topic
	if done.Partial, err = plain.TrimmedSince(ctx, t, after); err != nil {
		return done, err
	}
	keys := append([]string{t.Name}, g.Keys(topology.Progress, topology.Acked, topology.Seen, topology.State, topology.Rows)...)
	c := rewindScript.Call(keys, g.Group.Name, after.String(), after.Major+1, r.KeepStates, r.Apply)
	c.Replicas = t.Replicas
	if err := g.run(ctx, c); err != nil {
		return done, err
	}
	for _, err := range log.Items(ctx, t.Client, t.Name, "("+after.String(), c.Reply.At(1).Text(), script.Page) {
		done.Records++
		if err != nil {
			return done, err
		}
	}
	return done, nil
}
