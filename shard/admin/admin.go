// Package admin is what an operator does to a topic: it shows how far the groups
// have come, works on dead letters and pending entries, sets the retention and
// deletes. It knows nothing of what records mean.
//
// What it reports is read shard by shard, and is no snapshot of one moment.
package admin

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/goredis"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// An Admin works on one topic. It is safe for concurrent use.
type Admin struct {
	topic     *store.Topic
	client    deployment
	retention atomic.Pointer[Retention] // once it was set here
}

// A deployment hides go-redis's types, or each package that names an Admin would compile their methods anew.
type deployment interface {
	servers(context.Context) ([]store.Server, error)
	members(ctx context.Context, roster string) ([]coordinator.Member, error)
	holders(ctx context.Context, leases []string) ([]coordinator.Holder, error)
}

type inspector struct{ client *goredis.Client }

func (i inspector) servers(ctx context.Context) ([]store.Server, error) { return i.client.Servers(ctx) }

func (i inspector) members(ctx context.Context, roster string) ([]coordinator.Member, error) {
	return coordinator.Members(ctx, i.client.Redis, roster)
}

func (i inspector) holders(ctx context.Context, leases []string) ([]coordinator.Holder, error) {
	return coordinator.Holders(ctx, i.client.Redis, leases)
}

// Open returns the Admin of a topic. If there is none of that name, the error
// wraps shard.ErrNotFound, as it does for a missing group in every method.
func Open(ctx context.Context, rdb redis.UniversalClient, topic string) (*Admin, error) {
	client := goredis.Wrap(rdb)
	t, err := store.Open(ctx, client, topic, 0)
	if err != nil {
		return nil, fmt.Errorf("open topic %q: %w", topic, err)
	}
	return &Admin{topic: t, client: inspector{client}}, nil
}

// Output returns the Admin of what a group emits under a name.
func (a *Admin) Output(ctx context.Context, group, name string) (*Admin, error) {
	o, err := a.topic.ExistingOutput(ctx, group, name)
	if err != nil {
		return nil, fmt.Errorf("open output %q of group %q: %w", name, group, err)
	}
	return &Admin{topic: o, client: a.client}, nil
}

// Groups returns the names of the topic's groups, sorted.
func (a *Admin) Groups(ctx context.Context) ([]string, error) {
	groups, err := a.topic.Groups(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the groups of topic %q: %w", a.topic.Name, err)
	}
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.Name
	}
	return names, nil
}

// withGroup runs do on a group, and names the action in its error.
func (a *Admin) withGroup(ctx context.Context, action, group string, do func(*store.Group) error) error {
	g, err := a.topic.Group(ctx, group)
	if err == nil {
		err = do(g)
	} else if errors.Is(err, store.ErrNotFound) {
		err = a.withOthers(ctx, err)
	}
	if err != nil {
		return fmt.Errorf("%s group %q of topic %q: %w", action, group, a.topic.Name, err)
	}
	return nil
}

// withOthers adds to the error for a missing group the names of some that exist.
func (a *Admin) withOthers(ctx context.Context, missing error) error {
	names, err := a.Groups(ctx)
	if err != nil || len(names) == 0 {
		return missing
	}
	return fmt.Errorf("%w; the topic's groups include %q", missing, names[:min(len(names), 10)])
}

// Retention says how much of what every group has handled is kept, for groups
// that start later. Unhandled records are never trimmed.
type Retention struct {
	// Age is an hour on a new topic. It is applied while a member runs.
	Age time.Duration
	// Bytes is 1 GiB on a new topic, and each shard has an equal share. When
	// unhandled records fill a shard's share, its publishers wait.
	Bytes int64
}

// Retention returns the retention as it was when the Admin was opened, or as it set it since.
func (a *Admin) Retention() Retention {
	if r := a.retention.Load(); r != nil {
		return *r
	}
	return Retention(a.topic.Retention)
}

// Retain sets the retention of the topic and of each of its outputs, and applies it.
func (a *Admin) Retain(ctx context.Context, r Retention) error {
	if r.Age < 0 || r.Bytes < 1 || r.Bytes > 1<<50 {
		return fmt.Errorf("retain %v and %d bytes: the age cannot be negative, and the size is from 1 byte to 1 PiB", r.Age, r.Bytes)
	}
	family, err := a.topic.Family(ctx)
	for i := 0; i < len(family) && err == nil; i++ {
		err = family[i].Retain(ctx, store.Retention(r))
	}
	if err == nil {
		a.retention.Store(&r)
		err = a.topic.Trim(ctx, false)
	}
	if err != nil {
		return fmt.Errorf("set the retention of topic %q: %w", a.topic.Name, err)
	}
	return nil
}

// TrimPlain removes the entries of the plain stream that are neither unread nor
// pending for the router or any Redis group, other programs' included. It
// returns how many. With no reader at all it removes nothing.
func (a *Admin) TrimPlain(ctx context.Context) (int64, error) {
	n, err := a.topic.TrimPlain(ctx)
	if err != nil {
		return n, fmt.Errorf("trim the plain stream %q: %w", a.topic.Name, err)
	}
	return n, nil
}

// AutoTrimPlain sets whether running members do what [Admin.TrimPlain] does, every few seconds.
func (a *Admin) AutoTrimPlain(ctx context.Context, on bool) error {
	if err := a.topic.SetTrimsPlain(ctx, on); err != nil {
		return fmt.Errorf("set the trimming of the plain stream %q: %w", a.topic.Name, err)
	}
	return nil
}

// TrimsPlain reports what [Admin.AutoTrimPlain] has set.
func (a *Admin) TrimsPlain(ctx context.Context) (bool, error) { return a.topic.TrimsPlain(ctx) }

// DeleteGroup removes a group with its states, rows, letters, settings and
// outputs, and a competing one's Redis group, even if that was adopted. Its
// running members end with an error.
func (a *Admin) DeleteGroup(ctx context.Context, group string) error {
	return a.withGroup(ctx, "delete", group, func(g *store.Group) error { return g.Delete(ctx) })
}

// DeleteTopic removes the topic and its groups. The plain stream, which other
// programs may read, goes too only if plain is set, and never if it is no stream.
func (a *Admin) DeleteTopic(ctx context.Context, plain bool) error {
	err := a.topic.Delete(ctx)
	if err == nil && plain && !a.topic.IsOutput {
		err = a.topic.DeletePlain(ctx)
	}
	if err != nil {
		return fmt.Errorf("delete topic %q: %w", a.topic.Name, err)
	}
	return nil
}
