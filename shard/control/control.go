// Package control is not for users, and may change in any release. It has what
// the ticklane command, the benchmarks and the tests do to a topic beyond package
// admin: it reshards, pauses, rewinds, trims and deletes, repairs states and
// pending entries, and checks the deployment.
package control

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/internal/inspect"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// An Admin is an [admin.Admin] with all of an operator's other actions. It is safe for concurrent use.
type Admin struct {
	*admin.Admin
	inspected *inspect.Topic
	topic     *topology.Topic
}

func newAdmin(t *inspect.Topic) *Admin {
	return &Admin{Admin: (*admin.Admin)(t), inspected: t, topic: t.Topic()}
}

// Open returns the Admin of a topic. If there is none of that name, the error
// wraps shard.ErrNotFound, as it does for a missing group in every method.
func Open(ctx context.Context, rdb redis.UniversalClient, topic string) (*Admin, error) {
	t, err := inspect.Open(ctx, rdb, topic)
	if err != nil {
		return nil, err
	}
	return newAdmin(t), nil
}

// Topics returns the names of a Redis's topics, sorted. One of them may have been deleted since.
func Topics(ctx context.Context, rdb redis.UniversalClient) ([]string, error) {
	names, err := topology.Listed(ctx, transport.Wrap(rdb))
	if err != nil {
		return nil, fmt.Errorf("list the topics: %w", err)
	}
	return names, nil
}

// Output returns the Admin of what a group emits under a name.
func (a *Admin) Output(ctx context.Context, group, name string) (*Admin, error) {
	o, err := a.inspected.Output(ctx, group, name)
	if err != nil {
		return nil, err
	}
	return newAdmin(o), nil
}
