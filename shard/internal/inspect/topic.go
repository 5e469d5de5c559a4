// Package inspect has what packages admin and control share: a topic that is
// opened from outside its groups, and the choice of records by their IDs.
package inspect

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// A Topic is an existing topic or output, with the deployment that has it.
// Its fields are unexported because admin.Admin has them too.
type Topic struct {
	topic      *topology.Topic
	deployment Deployment
}

// Open returns a topic, and does not create it.
func Open(ctx context.Context, rdb redis.UniversalClient, name string) (*Topic, error) {
	client := transport.Wrap(rdb)
	t, err := topology.Open(ctx, client, name, nil)
	if err != nil {
		return nil, fmt.Errorf("open topic %q: %w", name, err)
	}
	return &Topic{topic: t, deployment: deployment{client}}, nil
}

// Topic returns its handle.
func (t *Topic) Topic() *topology.Topic { return t.topic }

// Deployment returns the Redis that has the topic.
func (t *Topic) Deployment() Deployment { return t.deployment }

// Beside returns another topic of t's deployment.
func (t *Topic) Beside(other *topology.Topic) *Topic {
	return &Topic{topic: other, deployment: t.deployment}
}

// Output returns what a group emits under a name, and does not create it.
func (t *Topic) Output(ctx context.Context, group, name string) (*Topic, error) {
	o, err := t.topic.ExistingOutput(ctx, group, name)
	if err != nil {
		return nil, fmt.Errorf("open output %q of group %q: %w", name, group, err)
	}
	return t.Beside(o), nil
}

// Groups returns the names of the topic's groups, sorted.
func (t *Topic) Groups(ctx context.Context) ([]string, error) {
	if err := t.topic.Look(ctx, t.topic.Home()); err != nil {
		return nil, fmt.Errorf("list the groups of topic %q: %w", t.topic.Name, err)
	}
	groups := t.topic.Groups()
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.Name
	}
	return names, nil
}

// WithGroup runs do on a group, and names the action in its error.
func (t *Topic) WithGroup(ctx context.Context, action, group string, do func(*topology.Group) error) error {
	g, err := t.topic.Group(ctx, group)
	if err == nil {
		err = do(g)
	} else if errors.Is(err, fault.ErrNotFound) {
		err = t.withOthers(ctx, err)
	}
	if err != nil {
		return fmt.Errorf("%s group %q of topic %q: %w", action, group, t.topic.Name, err)
	}
	return nil
}

// withOthers adds to the error for a missing group the names of some that exist.
func (t *Topic) withOthers(ctx context.Context, missing error) error {
	names, err := t.Groups(ctx)
	if err != nil || len(names) == 0 {
		return missing
	}
	return fmt.Errorf("%w; the topic's groups include %q", missing, names[:min(len(names), 10)])
}
