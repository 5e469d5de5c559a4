//go:build unix

package library_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

// A slot whose keys are divided can run no script. Before the first key has
// moved and after the last, it is whole. Nor can a script create a key meanwhile,
// and a busy machine makes a commit park slow calls. So one record is parked throughout.
func TestOpenSlotMigrationDoesNotStallItsShard(t *testing.T) {
	t.Parallel()
	for replicas, newCluster := range []func(testing.TB, ...string) *redistest.Cluster{redistest.NewCluster, redistest.NewReplicatedCluster} {
		t.Run(fmt.Sprint("WaitReplicas ", replicas), func(t *testing.T) {
			t.Parallel()
			cluster := newCluster(t)
			cluster.Steady(t)
			r := newRig(t, cluster.Client(t), ordered, 1)
			topic := r.open(cluster.Client(t), shard.WaitReplicas(replicas))
			var log commitLog
			awaitFlow := func(what string) {
				t.Helper()
				log.awaitFlow(t, what, time.Now(), resumption, 0)
			}
			var migrated atomic.Bool
			handle := func(ctx context.Context, record *shard.Record, s *tally.State) error {
				if record.Key() != "parked" {
					return tally.Handle(ctx, record, s)
				}
				record.DeleteState()
				if migrated.Load() {
					return nil
				}
				return shard.RetryAfter(errors.New("not yet"), 100*time.Millisecond)
			}
			pub := topic.NewPublisher()
			r.must(errors.Join(pub.Publish(t.Context(), "parked", nil), pub.Close(t.Context())))
			r.join(topic, handle, log.option(), shard.WithAttempts(1_000_000))
			stop := r.load(topic)
			awaitFlow("work has begun")

			moveKeys, finish := cluster.OpenMigration(t, r.heads()[0])
			awaitFlow("work goes on before a key has moved")
			moveKeys()
			awaitFlow("work goes on after all keys have moved")
			finish()
			awaitFlow("work goes on after the migration")
			migrated.Store(true)
			r.wantClean(stop())
		})
	}
}
