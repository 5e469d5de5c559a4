// Package admin shows how far a topic's groups have come, and lists, retries and
// drops their dead letters. It knows nothing of what records mean.
//
// What it reports is read slot by slot, and is no snapshot of one moment.
package admin

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/inspect"
)

// An Admin works on one topic. It is safe for concurrent use.
type Admin inspect.Topic

func (a *Admin) topic() *inspect.Topic { return (*inspect.Topic)(a) }

// Open returns the Admin of a topic. If there is none of that name, the error
// wraps shard.ErrNotFound, as it does for a missing group in every method.
func Open(ctx context.Context, rdb redis.UniversalClient, topic string) (*Admin, error) {
	t, err := inspect.Open(ctx, rdb, topic)
	return (*Admin)(t), err
}

// Output returns the Admin of what a group emits under a name.
func (a *Admin) Output(ctx context.Context, group, name string) (*Admin, error) {
	o, err := a.topic().Output(ctx, group, name)
	return (*Admin)(o), err
}

// Groups returns the names of the topic's groups, sorted.
func (a *Admin) Groups(ctx context.Context) ([]string, error) { return a.topic().Groups(ctx) }
