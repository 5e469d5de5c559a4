package redistest

import (
	"slices"
	"strings"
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
		must(t, client.Process(t.Context(), redis.NewStatusCmd(t.Context(), "SENTINEL", "DEBUG", "INFO-PERIOD", 500)))
	}
}

// awaitRoles returns once every Sentinel has seen the replica as one. Another that had
// only seen it as a master would take its promotion for a stray server, and undo that.
func (f *Failover) awaitRoles(t testing.TB) {
	t.Helper()
	for _, client := range f.clients {
		Eventually(t, "the Sentinels know the replica's role", func() bool {
			replicas := client.Replicas(t.Context(), MasterName).Val()
			return len(replicas) == 1 && replicas[0]["role-reported"] == "slave"
		})
	}
}

// FailOver kills the master, and has the Sentinels promote the replica. Rejoin
// brings the former master back as the replica.
func (f *Failover) FailOver(t testing.TB) (rejoin func()) {
	t.Helper()
	f.Master.Kill()
	f.promote(t)
	f.AwaitAgreement(t)
	return func() {
		must(t, f.Replica.Restart(t.Context()))
		f.Follow(t)
		f.awaitRoles(t)
	}
}

// Switch is a planned failover, and returns as soon as the replica is promoted.
// The former master stays up and takes writes until demote is called. Left to
// themselves, the Sentinels would demote it after ten seconds or more.
func (f *Failover) Switch(t testing.TB) (demote func()) {
	t.Helper()
	former := Client(t, f.Master.Addr)
	must(t, former.ACLSetUser(t.Context(), "default", "-slaveof", "-replicaof").Err())
	f.promote(t)
	return func() {
		must(t, former.ACLSetUser(t.Context(), "default", "+slaveof", "+replicaof").Err())
		f.Follow(t)
		f.awaitRoles(t)
	}
}

// promote asks a Sentinel for a failover, again if need be, until the replica is the master.
func (f *Failover) promote(t testing.TB) {
	t.Helper()
	f.Master, f.Replica = f.Replica, f.Master
	_, port := hostPort(t, f.Master)
	leader := f.clients[0]
	Eventually(t, "a Sentinel has promoted the replica", func() bool {
		// The flags come first: a failover that ends between the two questions must not start another.
		busy := strings.Contains(leader.Master(t.Context(), MasterName).Val()["flags"], "failover_in_progress")
		if slices.Contains(leader.GetMasterAddrByName(t.Context(), MasterName).Val(), port) {
			return true
		}
		if !busy {
			leader.Failover(t.Context(), MasterName) // refused until it knows the replica to be fit
		}
		return false
	})
}

// AwaitAgreement returns once every Sentinel has announced the present master.
func (f *Failover) AwaitAgreement(t testing.TB) {
	t.Helper()
	_, port := hostPort(t, f.Master)
	for _, client := range f.clients {
		Eventually(t, "the Sentinels agree on the master", func() bool { return client.Master(t.Context(), MasterName).Val()["port"] == port })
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
