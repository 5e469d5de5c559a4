//go:build unix

package library_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestMemberOutlastsAPasswordThatExpiresAndIsRenewed(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		const renewed, refusals = "renewed", 5
		addr := redistest.RealAddr(t)
		r := newRig(t, redistest.Client(t, addr), m, 2)
		addUser(t, addr, "~* &* +@all")
		var provided atomic.Pointer[string]
		provided.Store(new(password))
		rdb := r.connect(&redis.Options{Addr: addr, CredentialsProvider: func() (string, string) { return user, *provided.Load() }})
		member := r.join(r.open(rdb), tally.Handle)
		r.publish(0, 100)
		r.AwaitCaughtUp()

		r.must(r.rdb.ACLSetUser(t.Context(), user, "resetpass", ">"+renewed).Err())
		r.must(r.rdb.ClientKillByFilter(t.Context(), "USER", user).Err())
		r.publish(100, 200)
		redistest.Eventually(t, "the old password is refused several times", func() bool {
			denials := r.rdb.ACLLog(t.Context(), 1).Val()
			return len(denials) > 0 && denials[0].Count >= refusals || member.ended()
		})
		provided.Store(new(renewed))

		r.Await("the member has caught up", func(s admin.Status) bool { return s.Handled >= 200 || member.ended() })
		r.must(member.stop())
		r.wantClean(200)
	})
}

func TestClientThatReadsFromReplicasFindsNothingLost(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewReplicatedCluster(t)
	r := newRig(t, cluster.Client(t), ordered, 6)
	r.publish(0, 100)
	for _, addr := range cluster.Addrs() {
		node := redistest.Client(t, addr)
		redistest.Eventually(t, "every node offers the replicas", func() bool {
			slots := node.ClusterSlots(t.Context()).Val() //nolint:staticcheck // it is what the client asks
			return len(slots) > 0 && !slices.ContainsFunc(slots, func(s redis.ClusterSlot) bool { return len(s.Nodes) < 2 })
		})
	}
	cluster.Steady(t)
	for i := range cluster.Masters {
		cluster.Pair(i).Sever(t)
	}

	sent := 100
	for _, options := range []redis.ClusterOptions{{ReadOnly: true}, {RouteRandomly: true}} {
		options.Addrs = cluster.Addrs()
		rdb := redis.NewClusterClient(&options)
		t.Cleanup(func() { _ = rdb.Close() })
		topic := r.open(rdb)
		pub := r.publisher(topic)
		r.must(r.send(pub, sent, sent+100))
		r.must(pub.Close(t.Context()))
		r.must(r.join(topic, tally.Handle, shard.Drain()).wait())
		sent += 100

		// The replicas have never heard of this one.
		unreplicated, err := shard.Open(t.Context(), rdb, fmt.Sprint("topic-", sent))
		r.must(err)
		pub = r.publisher(unreplicated)
		r.must(r.send(pub, 0, 100))
		r.must(pub.Close(t.Context()))
	}
	r.wantClean(sent)
	if r.logged("data was lost") {
		t.Error("the log tells of a loss")
	}
}

// A wrapper hides a client's type, as one that adds tracing or metrics does.
type wrapper struct{ redis.UniversalClient }

func TestWaitReplicasWithAWrappedClusterClient(t *testing.T) {
	t.Parallel()
	// A WAIT that goes to any node is right by chance, but not for so many publishers.
	const replicated, publishers = 100, 10
	cluster := redistest.NewReplicatedCluster(t)
	cluster.Steady(t)
	r := newRig(t, cluster.Client(t), ordered, 1)
	topic := r.open(wrapper{cluster.Client(t)}, shard.WaitReplicas(1))
	var log commitLog
	committed := func() int {
		_, records := log.totals()
		return records
	}
	r.join(topic, tally.Handle, log.option())
	r.must(r.send(r.publisher(topic), 0, replicated))
	redistest.Eventually(t, "the first records are committed", func() bool { return committed() == replicated })

	pair := cluster.Pair(cluster.MasterOf(t, r.heads()[0]))
	pair.Sever(t)
	pubs := make([]*shard.Publisher, publishers)
	for i := range pubs {
		pubs[i] = r.publisher(topic)
		r.must(r.series.Enqueue(t.Context(), pubs[i], replicated+i, replicated+i+1))
	}
	for _, pub := range pubs {
		redistest.Eventually(t, "a publisher waits for the replica", func() bool {
			reason := reasonToWait(t.Context(), pub)
			if pub.Counts().Stored > 0 {
				t.Fatal("a record counts as stored, but the replica lacks it")
			}
			return strings.Contains(fmt.Sprint(reason), "too few replicas")
		})
	}
	if got := committed(); got != replicated {
		t.Errorf("%d records count as committed, but the replica has %d", got, replicated)
	}

	pair.Mend(t)
	for _, pub := range pubs {
		r.must(pub.Close(t.Context()))
	}
	r.wantClean(replicated + publishers)
}

func TestFramesOnARingOfServers(t *testing.T) {
	t.Parallel()
	const shards, records = 8, 200
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": redistest.RealAddr(t), "b": redistest.RealAddr(t)}})
	t.Cleanup(func() { _ = ring.Close() })
	r := newRig(t, ring, ordered, shards)
	r.join(r.topic, tally.Handle)
	for sent := 0; sent < 3*records; sent += records {
		r.publish(sent, sent+records)
		r.Await("the records are handled", func(s admin.Status) bool { return s.Handled == int64(sent+records) })
	}
}
