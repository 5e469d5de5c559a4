package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/server"
)

// A Server is a master of the deployment.
type Server struct {
	// Addr is set on a Cluster.
	Addr string
	// Memory is in use, of MaxMemory, which is 0 for no limit.
	Memory, MaxMemory int64
	// Policy is its maxmemory-policy.
	Policy string
}

// Evicts reports whether s, when full, deletes keys such as a topic's.
func (s Server) Evicts() bool { return strings.HasPrefix(s.Policy, "allkeys-") }

func newServer(s server.Server) Server {
	return Server{s.Addr, s.Number("used_memory"), s.Number("maxmemory"), s.Info["maxmemory_policy"]}
}

// Servers describes the masters, but for those that do not answer INFO.
func (a *Admin) Servers(ctx context.Context) ([]Server, error) {
	masters, err := a.inspected.Deployment().Servers(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the servers: %w", err)
	}
	var servers []Server
	for _, m := range masters {
		if s := newServer(m); s.Policy != "" {
			servers = append(servers, s)
		}
	}
	return servers, nil
}
