package inspect

import (
	"context"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard/internal/server"
)

// A Deployment tells of Redis's masters. It hides go-redis's types, or each package that names an Admin would compile their methods anew.
type Deployment interface {
	Servers(context.Context) ([]server.Server, error)
}

type deployment struct{ client *transport.Client }

func (d deployment) Servers(ctx context.Context) ([]server.Server, error) {
	return Servers(ctx, d.client)
}

// Servers asks each master about itself.
func Servers(ctx context.Context, client *transport.Client) ([]server.Server, error) {
	masters, err := client.Masters(ctx)
	return server.Describe(ctx, masters), err
}
