package redistest

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func TestClusterSpreadsKeysOverItsMasters(t *testing.T) {
	t.Parallel()
	cluster := NewCluster(t)
	rdb := cluster.Client(t)
	for _, key := range []string{"b", "c", "a"} { // slots 3300, 7365 and 15495
		must(t, rdb.Set(t.Context(), key, 1, 0).Err())
	}
	for i, master := range cluster.Masters {
		if keys := Client(t, master.Addr).DBSize(t.Context()).Val(); keys != 1 {
			t.Errorf("master %d has %d keys, want 1", i, keys)
		}
	}
}

func TestClusterPromotesAReplica(t *testing.T) {
	t.Parallel()
	cluster := NewReplicatedCluster(t)
	replicate(t, Client(t, cluster.Masters[0].Addr), "b")
	cluster.Masters[0].Kill()
	replica := Client(t, cluster.Replicas[0].Addr)
	Eventually(t, "the replica serves the key", func() bool { return replica.Incr(t.Context(), "b").Val() == 2 })
}

func TestSentinelsPromoteTheReplica(t *testing.T) {
	t.Parallel()
	failover := NewFailover(t)
	rdb := failover.Client(t)
	replicate(t, rdb, "key")
	failover.Master.Kill()
	Eventually(t, "the replica serves the key", func() bool { return rdb.Incr(t.Context(), "key").Val() >= 2 })
}

// replicate sets key to 1 and waits until the replica has it.
func replicate(t *testing.T, master *redis.Client, key string) {
	t.Helper()
	conn := master.Conn()
	defer conn.Close()
	must(t, conn.Set(t.Context(), key, 1, 0).Err())
	Eventually(t, "the key is replicated", func() bool { return conn.Wait(t.Context(), 1, time.Second).Val() == 1 })
}

func TestLinkIsCutAndHealed(t *testing.T) {
	t.Parallel()
	link := NewLink(t, Addr(t))
	rdb := Client(t, link.Addr)
	must(t, rdb.Ping(t.Context()).Err())
	link.Cut()
	if rdb.Ping(t.Context()).Err() == nil {
		t.Error("a cut link answered")
	}
	link.Heal()
	must(t, rdb.Ping(t.Context()).Err())
}

func TestStalledLinkIsSilent(t *testing.T) {
	t.Parallel()
	link := NewLink(t, Addr(t))
	link.Stall()
	rdb := redis.NewClient(&redis.Options{Addr: link.Addr, ReadTimeout: 20 * time.Millisecond, MaxRetries: -1})
	defer rdb.Close()
	if err := rdb.Ping(t.Context()).Err(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("error = %v, want a timeout", err)
	}
}

func TestSwallowedReplyMakesTheClientResend(t *testing.T) {
	t.Parallel()
	link := NewLink(t, Addr(t))
	rdb := Client(t, link.Addr)
	swallowed := link.SwallowReply("twice")
	if n, err := rdb.Incr(t.Context(), "once").Result(); n != 1 {
		t.Errorf("another request: got %d, %v; want 1", n, err)
	}
	if n, err := rdb.Incr(t.Context(), "twice").Result(); n != 2 {
		t.Fatalf("the marked request: got %d, %v; want 2", n, err)
	}
	<-swallowed
}
