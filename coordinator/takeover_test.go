package coordinator

import (
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// takeOver closes the client of one of three members, which to Redis is a
// crash, and expects the others to take its shards long before its leases end.
func takeOver(t *testing.T, connect func() redis.UniversalClient, rosterServer redis.UniversalClient) {
	t.Helper()
	f, doomed := newFleet(t, connect(), 12, longTTL), connect()
	f.join(doomed)
	f.join(connect())
	f.join(connect())
	f.settle(4, 4, 4)
	f.awaitAcquaintance(rosterServer)
	calls := len(f.history())

	must(t, doomed.Close())
	redistest.Eventually(t, "its shards are taken", func() bool { return len(f.history()) >= calls+4 })
	members, err := Members(t.Context(), transport.Wrap(f.rdb), f.cfg.Roster)
	if moved := f.history()[calls:]; len(members) != 2 || len(moved) != 4 {
		t.Errorf("members %v (%v), new calls of Work %v; want 2 and 4", members, err, moved)
	}
}

func TestTakeoverWithTheLeastRights(t *testing.T) {
	t.Parallel()
	connect := restricted(t, "&group:members* +subscribe +publish +pubsub|numsub")
	takeOver(t, connect, connect())
}

func TestTakeoverOnACluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	server, err := cluster.Client(t).MasterForKey(t.Context(), testConfig(1, 0).Roster)
	must(t, err)
	takeOver(t, func() redis.UniversalClient { return cluster.Client(t) }, server)
}

func TestTakeoverThroughSentinels(t *testing.T) {
	t.Parallel()
	failover := redistest.NewFailover(t)
	takeOver(t, func() redis.UniversalClient { return failover.Client(t) }, failover.Client(t))
}

// restricted starts a server whose clients have only the rights that the
// package's comment lists as needed, and more. HKEYS is for the tests.
func restricted(t *testing.T, more string) (connect func() redis.UniversalClient) {
	const needed = "+eval +evalsha +time +hget +hmget +hgetall +hvals +hset +hdel +hkeys "
	server := redistest.Process(t, strings.Fields("--user member on nopass ~group:* "+needed+more)...)
	return func() redis.UniversalClient {
		rdb := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "member", Password: "any"})
		t.Cleanup(func() { _ = rdb.Close() })
		return rdb
	}
}

func TestWithoutPubSubLeasesRunOut(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) func() redis.UniversalClient{
		"denied": func(t *testing.T) func() redis.UniversalClient { return restricted(t, "") },
		"miniredis": func(t *testing.T) func() redis.UniversalClient {
			addr := miniredis.RunT(t).Addr()
			return func() redis.UniversalClient { return redistest.Client(t, addr) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			connect := start(t)
			f, doomed := newFleet(t, connect(), 4, DefaultTTL), connect()
			f.join(doomed)
			f.join(f.rdb)
			f.settle(2, 2)
			must(t, doomed.Close())
			f.settle(4)
		})
	}
}

func TestAMemberTakenForDeadRejoins(t *testing.T) {
	t.Parallel()
	addr := redistest.RealAddr(t)
	link := redistest.NewLink(t, addr)
	f := newFleet(t, redistest.Client(t, addr), 4, longTTL)
	f.join(f.rdb)
	f.join(redistest.Client(t, link.Addr))
	f.settle(2, 2)
	for range 2 {
		f.awaitAcquaintance(f.rdb)
		calls := len(f.history())
		link.Cut()
		redistest.Eventually(t, "its shards are taken", func() bool { return len(f.history()) >= calls+2 })
		link.Heal()
		f.settle(2, 2)
	}
}

func TestARestartOfRedisMovesNothing(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"with its data": {"--appendonly", "yes", "--appendfsync", "always"},
		"empty":         nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Process(t, args...)
			f := newFleet(t, redistest.Client(t, server.Addr), 12, longTTL)
			for range 3 {
				f.join(redistest.Client(t, server.Addr))
			}
			owners := f.settle(4, 4, 4)
			f.awaitAcquaintance(f.rdb)
			calls := len(f.history())

			must(t, server.Restart(t.Context()))
			f.settle(4, 4, 4)
			f.awaitAcquaintance(f.rdb)
			if again := f.history()[calls:]; slices.ContainsFunc(again, func(l Lease) bool { return l.Member != owners[l.Number] }) {
				t.Errorf("owners were %v, and then Work was called with %v", owners, again)
			}
		})
	}
}
