//go:build unix

package library_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// A signpost is an address that a failover moves, like a managed server's name.
type signpost struct{ addr atomic.Pointer[string] }

func (s *signpost) point(addr string) { s.addr.Store(&addr) }

// connectVia returns a client whose new connections go where the signpost points.
func connectVia(t *testing.T, addr string) (*redis.Client, *signpost) {
	s := new(signpost)
	s.point(addr)
	rdb := redis.NewClient(&redis.Options{Addr: addr, Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, *s.addr.Load())
	}})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb, s
}

// promote makes the replica a master, so that it hears nothing more.
func (r *rig) promote(pair redistest.Pair) {
	r.Helper()
	pair.AwaitSync(r)
	r.must(redistest.Client(r, pair.Replica.Addr).Do(r.Context(), "REPLICAOF", "NO", "ONE").Err())
}

func TestOwnerReadAnEntryThatNeverReachedTheReplica(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ committed, displaced bool }{
		"in its handler":            {},
		"in its handler, displaced": {displaced: true},
		"committed":                 {committed: true},
		"committed, displaced":      {committed: true, displaced: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pair := redistest.NewPair(t)
			rdb, master := connectVia(t, pair.Master.Addr)
			r := newRig(t, rdb, ordered, 1)
			link := redistest.NewLink(t, pair.Master.Addr)
			publishers, publishersMaster := connectVia(t, link.Addr)
			pub := r.publisher(r.open(publishers))

			read, proceed := make(chan struct{}), make(chan struct{})
			hasRead := sync.OnceFunc(func() { close(read) })
			r.join(r.topic, func(ctx context.Context, rec *shard.Record, s *tally.State) error {
				if tally.Number(rec) == 2 {
					hasRead()
					if !c.committed {
						<-proceed
					}
				}
				return tally.Handle(ctx, rec, s)
			})
			r.must(r.send(pub, 0, 50))
			r.AwaitCaughtUp()
			r.promote(pair)
			if c.displaced {
				// Of the same size, so its entry has the ID of the one that the owner reads.
				r.must(r.send(r.publisher(r.open(redistest.Client(t, pair.Replica.Addr))), 51, 52))
			}

			publishersMaster.point(pair.Replica.Addr)
			swallowed := link.SwallowReply(inAppend)
			r.must(r.send(pub, 50, 51))
			redistest.Await(r, "the old master's reply is lost", swallowed)
			redistest.Await(r, "the owner has read the entry", read)
			if c.committed {
				r.AwaitCaughtUp()
			}
			master.point(pair.Replica.Addr)
			pair.Master.Kill()
			close(proceed)

			next := 51
			if c.displaced {
				next++
			}
			r.must(r.send(pub, next, 200))
			r.must(pub.Close(t.Context()))
			r.wantClean(200)
		})
	}
}

func TestFailoverRollsBackAcknowledgedRecords(t *testing.T) {
	inModes(t, []mode{ordered, routed, competing}, func(t *testing.T, m mode) {
		pair := redistest.NewPair(t)
		rdb, master := connectVia(t, pair.Master.Addr)
		r := newRig(t, rdb, m, 4)
		r.join(r.topic, tally.Handle)
		busy, finished := r.publisher(r.topic), r.publisher(r.topic)
		r.must(r.send(busy, 0, 100))
		r.promote(pair)
		r.must(r.send(busy, 100, 200))
		r.must(r.send(finished, 200, 300))
		r.AwaitCaughtUp()
		master.point(pair.Replica.Addr)
		pair.Master.Kill()

		if err := r.send(busy, 300, 400); !errors.Is(err, shard.ErrLost) {
			t.Errorf("the next append: error = %v, want ErrLost", err)
		}
		if err := finished.Close(t.Context()); !errors.Is(err, shard.ErrLost) {
			t.Errorf("Close: error = %v, want ErrLost", err)
		}
		r.publish(100, 400)
		r.wantClean(400)
	})
}

func TestWaitReplicas(t *testing.T) {
	t.Parallel()
	t.Run("standalone", func(t *testing.T) {
		t.Parallel()
		pair := redistest.NewPair(t)
		checkWaitReplicas(newRig(t, redistest.Client(t, pair.Master.Addr), ordered, 1), pair)
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		cluster := redistest.NewReplicatedCluster(t)
		r := newRig(t, cluster.Client(t), ordered, 1)
		checkWaitReplicas(r, cluster.Pair(cluster.MasterOf(t, r.heads()[0])))
	})
}

// checkWaitReplicas needs a rig of one shard, which lies on the pair.
func checkWaitReplicas(r *rig, pair redistest.Pair) {
	topic := r.open(r.rdb, shard.WaitReplicas(1))
	pub := r.publisher(topic)
	r.join(topic, tally.Handle)
	r.must(r.send(pub, 0, 100))
	r.AwaitCaughtUp()

	pair.Sever(r)
	r.must(r.series.Enqueue(r.Context(), pub, 100, 200))
	r.awaitLog("publishing has to wait", "too few replicas")
	r.awaitLog("waiting for Redis", "too few replicas")
	r.wantError(reasonToWait(r.Context(), pub), "too few replicas")
	if got := pub.Counts().Stored; got != 100 {
		r.Errorf("%d records count as stored, but the replica has 100", got)
	}

	pair.Mend(r)
	r.must(pub.Close(r.Context()))
	r.wantClean(200)
}

func TestRestartWithAOFIsRiddenOutQuietly(t *testing.T) {
	inModes(t, []mode{ordered, routed, competing}, func(t *testing.T, m mode) {
		const shards = 32
		server := redistest.Process(t, "--appendonly", "yes", "--appendfsync", "always")
		r := newRig(t, redistest.Client(t, server.Addr), m, shards)
		r.join(r.topic, tally.Handle)
		r.join(r.topic, tally.Handle)
		r.Await("both have joined", func(s admin.Status) bool { return len(s.Members) >= 2 || m.unordered })
		stop := r.load(r.topic)
		r.AwaitProgress(500)

		r.logs.TakeAll()
		server.Kill()
		r.awaitLog("publishing has to wait")
		r.awaitLog("warn", "member:")
		r.must(server.Restart(t.Context()))
		r.AwaitProgress(500)
		r.wantClean(stop())
		if got := r.logs.Len(); got >= shards {
			t.Errorf("the outage took %d lines of log, want fewer than one a shard", got)
		}
	})
}
