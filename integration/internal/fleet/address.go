//go:build unix

package fleet

import (
	"strings"

	"github.com/redis/go-redis/v9"
)

// An Address tells a process where a deployment is.
type Address struct {
	Addrs []string
	// Master is set if Addrs are Sentinels.
	Master  string
	Cluster bool
}

// At returns the Address of a standalone server.
func At(addr string) Address { return Address{Addrs: []string{addr}} }

// URL returns the value for --redis.
func (a Address) URL() string {
	hosts := strings.Join(a.Addrs, ",")
	switch {
	case a.Master != "":
		return "redis+sentinel://" + hosts + "/" + a.Master
	case a.Cluster:
		return "redis+cluster://" + hosts
	}
	return "redis://" + hosts
}

// Client returns a client, for the caller to close.
func (a Address) Client() redis.UniversalClient {
	return redis.NewUniversalClient(&redis.UniversalOptions{Addrs: a.Addrs, MasterName: a.Master, IsClusterMode: a.Cluster})
}
