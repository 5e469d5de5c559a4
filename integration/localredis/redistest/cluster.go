package redistest

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis"
)

const (
	clusterMasters = 3
	clusterSlots   = 16384
	// nodeTimeout is after how many ms the nodes take a silent one for dead.
	nodeTimeout = "3000"
)

// A Cluster is three masters with a third of the slots each, in order.
type Cluster struct {
	Masters []*localredis.Server
	// Replicas[i] follows Masters[i].
	Replicas []*localredis.Server

	frozen *localredis.Server
}

// NewCluster starts a Cluster without replicas. Every node gets args.
func NewCluster(t testing.TB, args ...string) *Cluster {
	t.Helper()
	return &Cluster{Masters: formCluster(t, clusterMasters, args)}
}

// HiddenCluster returns the address of a Cluster of one node. To a client that takes it for
// one server, it is like a proxy that hides a cluster: it refuses a call that spans slots.
func HiddenCluster(t testing.TB) string {
	t.Helper()
	node := Process(t, "--cluster-enabled", "yes")
	rdb := Client(t, node.Addr)
	must(t, rdb.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", 0, 16383).Err())
	Eventually(t, "the node serves", func() bool { return strings.Contains(rdb.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	return node.Addr
}

// NewReplicatedCluster starts a Cluster with a replica for each master, which
// takes over some 5 s after its master is killed. Every node gets args.
func NewReplicatedCluster(t testing.TB, args ...string) *Cluster {
	t.Helper()
	nodes := formCluster(t, 2*clusterMasters, args)
	c := &Cluster{Masters: nodes[:clusterMasters:clusterMasters], Replicas: nodes[clusterMasters:]}
	for i, replica := range c.Replicas {
		id, err := Client(t, c.Masters[i].Addr).ClusterMyID(t.Context()).Result()
		must(t, err)
		must(t, Client(t, replica.Addr).ClusterReplicate(t.Context(), id).Err())
	}
	for i := range c.Replicas {
		c.Pair(i).AwaitSync(t)
	}
	for _, node := range nodes {
		rdb := Client(t, node.Addr)
		Eventually(t, "every node knows the replicas", func() bool {
			return strings.Count(rdb.ClusterNodes(t.Context()).Val(), "slave") == clusterMasters
		})
	}
	return c
}

// Addrs returns the address of every node that is not frozen.
func (c *Cluster) Addrs() []string {
	return addrs(slices.DeleteFunc(slices.Concat(c.Masters, c.Replicas), func(s *localredis.Server) bool { return s == c.frozen }))
}

// Client connects to the Cluster for as long as the test lives.
func (c *Cluster) Client(t testing.TB) *redis.ClusterClient {
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs()})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// Pair returns one of Masters with its replica.
func (c *Cluster) Pair(i int) Pair { return Pair{c.Masters[i], c.Replicas[i]} }

// Steady keeps the nodes from taking a starved master for dead, so that only
// FailOver changes the roles.
func (c *Cluster) Steady(t testing.TB) {
	t.Helper()
	c.configure(t, "cluster-node-timeout", never)
}

func (c *Cluster) configure(t testing.TB, name, value string) {
	t.Helper()
	for _, addr := range c.Addrs() {
		must(t, Client(t, addr).ConfigSet(t.Context(), name, value).Err())
	}
}

// FailOver kills one of the Masters of a Steady Cluster, and has its replica
// take over. Rejoin brings the former master back as the replica.
func (c *Cluster) FailOver(t testing.TB, i int) (rejoin func()) {
	t.Helper()
	c.Masters[i].Kill()
	c.Masters[i], c.Replicas[i] = c.Replicas[i], c.Masters[i]
	must(t, Client(t, c.Masters[i].Addr).Do(t.Context(), "CLUSTER", "FAILOVER", "TAKEOVER").Err())
	return func() {
		must(t, c.Replicas[i].Restart(t.Context()))
		c.Pair(i).AwaitSync(t)
		c.AwaitAgreement(t)
		c.Steady(t)
	}
}

// MoveSlot migrates the slot of key to the next of Masters. It moves a few keys
// at a time, so clients meet the slot while it is divided.
func (c *Cluster) MoveSlot(t testing.TB, key string) {
	t.Helper()
	moveKeys, finish := c.OpenMigration(t, key)
	moveKeys()
	finish()
}

// OpenMigration begins what MoveSlot does, and returns the two steps that are left.
func (c *Cluster) OpenMigration(t testing.TB, key string) (moveKeys, finish func()) {
	t.Helper()
	ctx := t.Context()
	at := c.MasterOf(t, key)
	next := c.Masters[(at+1)%len(c.Masters)]
	from, to := Client(t, c.Masters[at].Addr), Client(t, next.Addr)
	slot, fromID, toID := int(from.ClusterKeySlot(ctx, key).Val()), from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	must(t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID).Err())
	must(t, from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID).Err())
	host, port := hostPort(t, next)
	moveKeys = func() {
		for from.ClusterCountKeysInSlot(ctx, slot).Val() > 0 {
			for _, key := range from.ClusterGetKeysInSlot(ctx, slot, 4).Val() {
				must(t, from.Migrate(ctx, host, port, key, 0, Patience).Err())
			}
		}
	}
	return moveKeys, func() {
		for _, rdb := range []*redis.Client{to, from} {
			must(t, rdb.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", toID).Err())
		}
		c.AwaitAgreement(t)
	}
}

// MasterOf returns the index in Masters of the one that serves key.
func (c *Cluster) MasterOf(t testing.TB, key string) int {
	t.Helper()
	master, err := c.Client(t).MasterForKey(t.Context(), key)
	must(t, err)
	return slices.Index(addrs(c.Masters), master.Options().Addr)
}

// AwaitAgreement returns once all nodes are up and see the same servers for each slot.
func (c *Cluster) AwaitAgreement(t testing.TB) {
	t.Helper()
	var nodes []*redis.Client
	for _, addr := range c.Addrs() {
		nodes = append(nodes, Client(t, addr))
	}
	Eventually(t, "the nodes agree on the slots", func() bool {
		views := map[string]bool{}
		for _, rdb := range nodes {
			if !strings.Contains(rdb.ClusterInfo(t.Context()).Val(), "cluster_state:ok") {
				return false
			}
			views[fmt.Sprint(rdb.ClusterSlots(t.Context()).Val())] = true //nolint:staticcheck // CLUSTER SHARDS has offsets, which never agree
		}
		return len(views) == 1
	})
}

// formCluster starts nodes that know each other, and gives the first three the slots.
func formCluster(t testing.TB, size int, args []string) []*localredis.Server {
	t.Helper()
	ctx := t.Context()
	nodes, clients := make([]*localredis.Server, size), make([]*redis.Client, size)
	for i := range nodes {
		nodes[i] = Process(t, slices.Concat(promptSync, []string{"--cluster-enabled", "yes", "--cluster-node-timeout", nodeTimeout}, args)...)
		clients[i] = Client(t, nodes[i].Addr)
		must(t, clients[i].Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1).Err())
		if i < clusterMasters {
			first, next := i*clusterSlots/clusterMasters, (i+1)*clusterSlots/clusterMasters
			must(t, clients[i].ClusterAddSlotsRange(ctx, first, next-1).Err())
		}
		host, port := hostPort(t, nodes[i])
		for _, earlier := range clients[:i] {
			must(t, earlier.Do(ctx, "CLUSTER", "MEET", host, port, nodes[i].BusPort).Err())
		}
	}
	for _, rdb := range clients {
		Eventually(t, "the Cluster has formed", func() bool {
			known := rdb.ClusterNodes(ctx).Val()
			return strings.Count(known, "master") == size && strings.Contains(rdb.ClusterInfo(ctx).Val(), "cluster_state:ok")
		})
	}
	return nodes
}

func hostPort(t testing.TB, server *localredis.Server) (host, port string) {
	t.Helper()
	host, port, err := net.SplitHostPort(server.Addr)
	must(t, err)
	return host, port
}

func addrs(servers []*localredis.Server) []string {
	all := make([]string, len(servers))
	for i, s := range servers {
		all[i] = s.Addr
	}
	return all
}
