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
	clients   []*redis.SentinelClient
}

// NewFailover starts a Failover. The master and the replica get args.
func NewFailover(t testing.TB, args ...string) *Failover {
	t.Helper()
	ctx := t.Context()
	f := &Failover{Pair: NewPair(t, args...)}
	host, port := hostPort(t, f.Master)

	for range 3 {
		sentinel := Process(t, "--sentinel")
		client := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr})
		t.Cleanup(func() { _ = client.Close() })
		must(t, client.Monitor(ctx, MasterName, host, port, "2").Err())
		must(t, client.Set(ctx, MasterName, "down-after-milliseconds", "2000").Err())
		must(t, client.Set(ctx, MasterName, "failover-timeout", "5000").Err())
		f.Sentinels, f.clients = append(f.Sentinels, sentinel), append(f.clients, client)
	}
	for _, client := range f.clients {
		Eventually(t, "the Sentinels know the replica and each other", func() bool {
			master := client.Master(ctx, MasterName).Val()
			return master["num-slaves"] == "1" && master["num-other-sentinels"] == "2"
		})
	}
	return f
}

// Steady keeps the Sentinels from taking a starved master for dead, so that
// only FailOver changes the roles.
func (f *Failover) Steady(t testing.TB) {
	t.Helper()
	for _, client := range f.clients {
		must(t, client.Set(t.Context(), MasterName, "down-after-milliseconds", never).Err())
	}
}

// FailOver kills the master, and has the Sentinels promote the replica. Rejoin
// brings the former master back as the replica.
func (f *Failover) FailOver(t testing.TB) (rejoin func()) {
	t.Helper()
	f.Master.Kill()
	f.Master, f.Replica = f.Replica, f.Master
	_, port := hostPort(t, f.Master)
	switched := func(c *redis.SentinelClient) bool { return c.Master(t.Context(), MasterName).Val()["port"] == port }
	Eventually(t, "a Sentinel has promoted the replica", func() bool {
		if switched(f.clients[0]) {
			return true
		}
		f.clients[0].Failover(t.Context(), MasterName) // refused while one is under way
		return false
	})
	for _, client := range f.clients {
		Eventually(t, "the other Sentinels know that", func() bool { return switched(client) })
	}
	return func() {
		must(t, f.Replica.Restart(t.Context()))
		f.Follow(t)
	}
}

// Addrs returns the Sentinels' addresses.
func (f *Failover) Addrs() []string { return addrs(f.Sentinels) }

// Client connects to whichever server is the master, for as long as the test lives.
func (f *Failover) Client(t testing.TB) *redis.Client {
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: f.Addrs()})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}
