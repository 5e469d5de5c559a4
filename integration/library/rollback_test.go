//go:build unix

package library_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// replay publishes the start of the series as a source, which fills any gap.
func (r *rig) replay(records int) {
	r.Helper()
	pub := r.open(r.rdb).NewPublisher(shard.FromSource("series"))
	r.must(r.send(pub, 0, records))
	r.must(pub.Close(r.Context()))
}

func (r *rig) awaitCrossed(shards int) {
	r.Helper()
	r.Await("the group has crossed", func(s admin.Status) bool { return s.Reshard == nil && len(s.Shards) == shards && s.Lag == 0 })
}

// At the rollback, the old generation is erased.
func TestRollbackToAnyStepOfAReshard(t *testing.T) {
	t.Parallel()
	for step, name := range []string{"before it", "after the seal", "after the crossing"} {
		for _, running := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", with a member that saw it: ", running), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 3)
				r.must(r.admin.Retain(t.Context(), control.Retention{Age: time.Millisecond, Bytes: 1 << 30}))
				var restores []func()
				note := func() { restores = append(restores, redistest.Snapshot(t, r.rdb, "*")) }
				r.replay(100)
				note()
				r.must(r.admin.Reshard(t.Context(), 5))
				r.replay(200)
				note()
				member := r.join(r.open(r.rdb), tally.Handle)
				r.awaitCrossed(5)
				note()
				r.replay(300)
				r.AwaitCaughtUp()
				r.must(r.admin.Reshard(t.Context(), 2))
				r.awaitCrossed(2)
				if !running {
					r.must(member.stop())
				}

				restores[step]()
				r.Group = fleet.Watch(t, r.rdb, tally.Topic, tally.Group)
				r.replay(400)
				r.join(r.open(r.rdb), tally.Handle)
				r.Await("all is handled", func(s admin.Status) bool { return s.Reshard == nil && s.Handled == 400 })
				r.wantClean(400)
			})
		}
	}
}

func TestReplicaThatMissedAReshardLosesNoState(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewReplicatedCluster(t)
	cluster.Steady(t)
	r := newRig(t, cluster.Client(t), ordered, 6)
	r.series.Keys = 300
	r.join(r.topic, tally.Handle)
	r.replay(900)
	r.AwaitCaughtUp()
	for i := range cluster.Masters { // of which one has the home
		shards := 12 + 6*i
		cluster.Pair(i).AwaitSync(t)
		cluster.Pair(i).Sever(t)
		r.must(r.admin.Reshard(t.Context(), shards))
		r.awaitCrossed(shards)
		soon, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		r.wantError(r.admin.AwaitReplicas(soon, 1), "replicas")
		cancel()

		cluster.FailOver(t, i)()
		r.awaitCrossed(shards)
	}
	r.must(r.admin.AwaitReplicas(t.Context(), 1))
	r.replay(1200)
	r.wantClean(1200)
}

// The handler stands for a table whose primary key is the origin.
func TestAfterARollbackNoIDIsUsedAgainAndNoOriginChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 2)
	var mu sync.Mutex
	byID, byOrigin := map[shard.ID]string{}, map[shard.Origin]string{}
	r.join(r.topic, func(ctx context.Context, rec *shard.Record, s *tally.State) error {
		mu.Lock()
		defer mu.Unlock()
		name := fmt.Sprint(rec.Key(), " ", tally.Number(rec))
		if cmp.Or(byID[rec.ID()], name) != name || cmp.Or(byOrigin[rec.Origin()], name) != name {
			t.Errorf("%s has the ID of %q or the origin of %q", name, byID[rec.ID()], byOrigin[rec.Origin()])
		}
		byID[rec.ID()], byOrigin[rec.Origin()] = name, name
		return tally.Handle(ctx, rec, s)
	})
	r.replay(100)
	r.AwaitCaughtUp()
	restore := redistest.Snapshot(t, r.rdb, "*")
	r.replay(150)
	r.AwaitCaughtUp()
	restore()

	others := tally.Series{Prefix: "new", Keys: 60}
	pub := r.topic.NewPublisher()
	r.must(errors.Join(others.Enqueue(t.Context(), pub, 0, 60), pub.Close(t.Context())))
	r.replay(150)
	r.Await("all is handled", func(s admin.Status) bool { return s.Handled == 210 })
	mu.Lock()
	defer mu.Unlock()
	if len(byOrigin) != 210 || len(byID) != 260 {
		t.Errorf("210 records, of which 50 were stored twice, have %d origins and %d IDs", len(byOrigin), len(byID))
	}
}

func TestRollbackOfAGroupsFirstOutput(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 2)
	r.replay(100)
	restore := redistest.Snapshot(t, r.rdb, "*")
	r.start(func(ctx context.Context) error { return shard.Consume(ctx, r.open(r.rdb), "new", tally.Handle) })
	group := fleet.Watch(t, r.rdb, tally.Topic, "new")
	group.Await("all is handled", func(s admin.Status) bool { return s.Handled == 100 })
	restore()
	r.replay(200)
	group.Await("all is handled again", func(s admin.Status) bool { return s.Handled == 200 })
	found, err := audit.Check(t.Context(), r.rdb, tally.Topic, "new", r.series.Sent(200))
	r.must(err)
	if len(found) > 0 {
		t.Errorf("the audit found %v", found)
	}
}
