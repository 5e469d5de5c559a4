package inspect

import (
	"context"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/goredis"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// A Deployment tells of Redis's masters, and of who is in a group. It hides go-redis's
// types, or each package that names an Admin would compile their methods anew.
type Deployment interface {
	Servers(context.Context) ([]store.Server, error)
	Members(ctx context.Context, roster string) ([]coordinator.Member, error)
	Holders(ctx context.Context, leases []string) ([]coordinator.Holder, error)
}

type deployment struct{ client *goredis.Client }

func (d deployment) Servers(ctx context.Context) ([]store.Server, error) {
	return d.client.Servers(ctx)
}

func (d deployment) Members(ctx context.Context, roster string) ([]coordinator.Member, error) {
	return coordinator.Members(ctx, d.client.Redis, roster)
}

func (d deployment) Holders(ctx context.Context, leases []string) ([]coordinator.Holder, error) {
	return coordinator.Holders(ctx, d.client.Redis, leases)
}
