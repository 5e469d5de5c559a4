//go:build unix

package library_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestClusterWithADeadLetterAndMigratingSlots(t *testing.T) {
	inModes(t, []mode{ordered, routed, competing}, func(t *testing.T, m mode) {
		cluster := redistest.NewCluster(t)
		r := newRig(t, cluster.Client(t), m, 16)
		heads, spread := r.heads(), make([]int, len(cluster.Masters))
		for _, head := range heads {
			spread[cluster.MasterOf(t, head)]++
		}
		if slices.Max(spread)-slices.Min(spread) > 1 {
			t.Errorf("the masters have %v shards, want an even spread", spread)
		}

		picky := func(ctx context.Context, rec *shard.Record, s *tally.State) error {
			if rec.Key() == "k7" && tally.Number(rec) == 3 {
				return shard.Permanent(errors.New("no such article"))
			}
			return tally.Handle(ctx, rec, s)
		}
		r.join(r.topic, picky)
		r.join(r.topic, picky)
		stop := r.load(r.topic)
		for _, key := range []string{heads[0], tally.Topic, heads[9]} {
			r.AwaitProgress(500)
			cluster.MoveSlot(t, key)
		}
		r.AwaitProgress(500)
		r.wantClean(stop(), audit.Finding{Kind: audit.Gap, Key: "k7", Number: 3})

		var dead []string
		r.must(r.admin.Dead(t.Context(), tally.Group, func(l admin.DeadLetter) error {
			dead = append(dead, l.Key+": "+l.Reason)
			return nil
		}))
		if want := []string{"k7: no such article"}; !slices.Equal(dead, want) {
			t.Errorf("dead letters = %q, want %q", dead, want)
		}
		for _, addr := range cluster.Addrs() {
			if count := redistest.Info(t, redistest.Client(t, addr), "Errorstats", "errorstat_CROSSSLOT"); count != "" {
				t.Errorf("%s answered CROSSSLOT: %s", addr, count)
			}
		}
	})
}
