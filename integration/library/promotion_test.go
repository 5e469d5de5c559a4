//go:build unix

package library_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// resumption is how long work may stand still in these tests. It allows for a
// starved machine; the benchmarks in integration/binary give the real figure.
const resumption = 20 * time.Second

func TestMembersFollowAPlannedSentinelFailover(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		sentinels := redistest.NewFailover(t)
		sentinels.Steady(t)
		r := newRig(t, sentinels.Client(t), m, 4)
		r.join(r.topic, tally.Handle)
		r.join(r.topic, tally.Handle)
		r.publish(0, 500)
		r.AwaitCaughtUp()
		sentinels.AwaitSync(t)

		sentinels.Switch(t)
		promoted := time.Now()
		r.moveTo(redistest.Client(t, sentinels.Master.Addr))
		r.publish(500, 1000)
		r.Await("the members work on the new master", func(s admin.Status) bool {
			if s.Handled < 1000 && time.Since(promoted) > resumption {
				t.Fatalf("%v after the promotion, the members have not followed", resumption)
			}
			return s.Handled >= 1000
		})
		r.wantClean(1000)
	})
}

func TestFrozenClusterMasterStopsOnlyItsShardsUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	for name, hasHome := range map[string]bool{"with the topic's home": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const shards, lease = 6, 2 * time.Second
			cluster := redistest.NewReplicatedCluster(t)
			cluster.Steady(t)
			r := newRig(t, cluster.Client(t), ordered, shards)
			victim := cluster.MasterOf(t, tally.Topic)
			if !hasHome {
				victim = (victim + 1) % len(cluster.Masters)
			}
			var all, healthy []int
			for i, head := range r.heads() {
				all = append(all, i)
				if cluster.MasterOf(t, head) != victim {
					healthy = append(healthy, i)
				}
			}
			var log commitLog
			for _, name := range []string{"a", "b"} {
				r.join(r.topic, tally.Handle, log.option(), shard.WithLease(lease), shard.WithName(name))
			}
			r.AwaitShares(shards/2, shards/2)
			pub := r.publisher(r.topic)
			r.must(r.send(pub, 0, 500))
			r.AwaitCaughtUp()
			cluster.Pair(victim).AwaitSync(t)

			cluster.Freeze(t, victim)
			stop := r.trickle(pub, 500)
			if !hasHome {
				log.awaitFlow(t, "the other masters' shards outlast a lease", time.Now().Add(lease), resumption, healthy...)
			}
			thaw := cluster.Elect(t, victim)
			log.awaitFlow(t, "work has resumed", time.Now(), resumption, all...)

			thaw()
			r.moveTo(cluster.Client(t))
			r.wantClean(stop())
		})
	}
}

// moveTo gives the rig a client that has never known the former master. Members
// and publishers that exist keep theirs.
func (r *rig) moveTo(rdb redis.UniversalClient) {
	r.Helper()
	r.rdb, r.topic, r.Group = rdb, r.open(rdb, shard.MustExist()), fleet.Watch(r, rdb, tally.Topic, tally.Group)
}

// trickle is load for a publisher that has sent a part of the series. It does
// not wait until a batch is stored, so one shard cannot hold up its pace.
func (r *rig) trickle(pub *shard.Publisher, sent int) (stop func() int) {
	publishing := r.start(func(ctx context.Context) error {
		for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-pace {
			if err := r.series.Enqueue(r.Context(), pub, sent, sent+r.series.Keys); err != nil && r.Context().Err() == nil {
				return err
			}
			sent += r.series.Keys
		}
		return nil
	})
	return func() int {
		r.Helper()
		r.must(publishing.stop())
		r.must(pub.Flush(r.Context()))
		return sent
	}
}
