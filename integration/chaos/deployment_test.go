//go:build unix

package chaos_test

import (
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A deployment has one of a server, Sentinels and a Cluster.
type deployment struct {
	address   fleet.Address
	server    *localredis.Server
	sentinels *redistest.Failover
	cluster   *redistest.Cluster
}

var layouts = []struct {
	name  string
	start func(*testing.T) deployment
}{
	{"standalone", func(t *testing.T) deployment {
		server := redistest.Process(t, "--appendonly", "yes", "--appendfsync", "always")
		return deployment{address: fleet.At(server.Addr), server: server}
	}},
	{"sentinel", func(t *testing.T) deployment {
		f := redistest.NewFailover(t)
		f.Steady(t)
		return deployment{address: fleet.Address{Addrs: f.Addrs(), Master: redistest.MasterName}, sentinels: f}
	}},
	{"cluster", func(t *testing.T) deployment {
		c := redistest.NewReplicatedCluster(t)
		c.Steady(t)
		return deployment{address: fleet.Address{Addrs: c.Addrs(), Cluster: true}, cluster: c}
	}},
}

func standalone(d deployment) bool { return d.server != nil }
func sentinels(d deployment) bool  { return d.sentinels != nil }
func cluster(d deployment) bool    { return d.cluster != nil }
func replicated(d deployment) bool { return d.server == nil }

// masters returns the servers that take writes.
func (d deployment) masters() []*localredis.Server {
	switch {
	case sentinels(d):
		return []*localredis.Server{d.sentinels.Master}
	case cluster(d):
		return d.cluster.Masters
	}
	return []*localredis.Server{d.server}
}
