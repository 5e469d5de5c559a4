//go:build unix

package library_test

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

const (
	user, password = "ticklane", "secret"
	// leastRights are the rules of a user that may touch nothing but ticklane's keys and one topic.
	leastRights = "~ticklane:* ~" + tally.Topic + " &ticklane:* " +
		"+@read +@write +@scripting +@pubsub +@connection +time +cluster|slots +cluster|shards -@dangerous"
)

func addUser(t *testing.T, addr, rules string) {
	t.Helper()
	if err := redistest.Client(t, addr).ACLSetUser(t.Context(), user, strings.Fields("reset on >"+password+" "+rules)...).Err(); err != nil {
		t.Fatal(err)
	}
}

func TestDeniedCommandIsRefusedAtTheStart(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		addr := redistest.RealAddr(t)
		r := newRig(t, redistest.Client(t, addr), m, 2)
		r.publish(0, 100)
		for _, command := range []string{"XADD", "HINCRBY", "HSET", "XTRIM", "ZADD", "XACK", "TIME"} {
			addUser(t, addr, "~* &* +@all -"+command)
			topic := r.open(r.connect(&redis.Options{Addr: addr, Username: user, Password: password}))
			r.wantError(r.join(topic, tally.Handle, shard.Drain()).wait(), command)
			r.wantError(r.send(r.publisher(topic), 100, 200), command)
		}
		if got := r.Status(); got.Handled != 0 || got.Lag != 100 {
			t.Errorf("the refused user left %+v, want no trace", got.Figures)
		}
		r.drain()
		r.wantClean(100)
	})
}

func TestWorksWithoutConfigAndInfo(t *testing.T) {
	inModes(t, []mode{ordered, routed, competing}, func(t *testing.T, m mode) {
		server := redistest.Process(t, "--rename-command", "CONFIG", "", "--rename-command", "INFO", "")
		rdb := redistest.Client(t, server.Addr)
		exercise(t, rdb, rdb, m)
	})
}

func TestWorksWithTheLeastRights(t *testing.T) {
	inModes(t, []mode{ordered, routed, competing}, func(t *testing.T, m mode) {
		addr := redistest.RealAddr(t)
		addUser(t, addr, leastRights)
		restricted := redis.NewClient(&redis.Options{Addr: addr, Username: user, Password: password})
		t.Cleanup(func() { _ = restricted.Close() })
		exercise(t, redistest.Client(t, addr), restricted, m)
		wantNothingDenied(t, addr)
	})
}

func TestWorksWithTheLeastRightsOnACluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	for _, addr := range cluster.Addrs() {
		addUser(t, addr, leastRights)
	}
	restricted := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), Username: user, Password: password})
	t.Cleanup(func() { _ = restricted.Close() })
	exercise(t, cluster.Client(t), restricted, routed)
	wantNothingDenied(t, cluster.Addrs()...)
}

// exercise takes a topic from its creation to its deletion through one client,
// and audits it through the other.
func exercise(t *testing.T, auditor, client redis.UniversalClient, m mode) {
	r := newRig(t, client, m, 4)
	r.rdb = auditor
	members := []*task{r.join(r.topic, tally.Handle), r.join(r.topic, tally.Handle)}
	r.publish(0, 500)
	r.wantClean(500)
	for _, member := range members {
		r.must(member.stop())
	}

	_, err := r.admin.TrimPlain(t.Context())
	r.must(err)
	r.must(r.admin.Retain(t.Context(), control.Retention{Bytes: 1 << 20}))
	r.must(r.admin.DeleteTopic(t.Context(), true))
	for _, left := range r.slotKeys("*") {
		if !strings.HasSuffix(left, ":meta") || auditor.TTL(t.Context(), left).Val() <= 0 { // a Cluster's slots keep a tombstone for a while
			t.Errorf("the deleted topic left %q", left)
		}
	}
}

func wantNothingDenied(t *testing.T, addrs ...string) {
	t.Helper()
	for _, addr := range addrs {
		denials, err := redistest.Client(t, addr).ACLLog(t.Context(), 10).Result()
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range denials {
			t.Errorf("%s denied the %s %q", addr, d.Reason, d.Object)
		}
	}
}
