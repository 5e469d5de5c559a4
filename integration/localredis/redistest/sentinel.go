package redistest

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis"
)

// MasterName is the name under which a Failover's Sentinels know the master.
const MasterName = "ticklane"

// A Failover is a master, its replica and three Sentinels, which promote the
// replica a few seconds after the master is killed.
type Failover struct {
	Pair
	Sentinels []*localredis.Server
}

// NewFailover starts a Failover. The master and the replica get args.
func NewFailover(t testing.TB, args ...string) *Failover {
	t.Helper()
	ctx := t.Context()
	f := &Failover{Pair: NewPair(t, args...)}
	host, port := hostPort(t, f.Master)

	var clients []*redis.SentinelClient
	for range 3 {
		sentinel := Process(t, "--sentinel")
		client := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr})
		t.Cleanup(func() { _ = client.Close() })
		must(t, client.Monitor(ctx, MasterName, host, port, "2").Err())
		must(t, client.Set(ctx, MasterName, "down-after-milliseconds", "2000").Err())
		must(t, client.Set(ctx, MasterName, "failover-timeout", "5000").Err())
		f.Sentinels, clients = append(f.Sentinels, sentinel), append(clients, client)
	}
	for _, client := range clients {
		Eventually(t, "the Sentinels know the replica and each other", func() bool {
			master := client.Master(ctx, MasterName).Val()
			return master["num-slaves"] == "1" && master["num-other-sentinels"] == "2"
		})
	}
	return f
}

// Addrs returns the Sentinels' addresses.
func (f *Failover) Addrs() []string { return addrs(f.Sentinels) }

// Client connects to whichever server is the master, for as long as the test lives.
func (f *Failover) Client(t testing.TB) *redis.Client {
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: f.Addrs()})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}
