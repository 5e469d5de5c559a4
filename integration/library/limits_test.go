//go:build unix

package library_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

func TestPublishersWaitAtTheBudget(t *testing.T) {
	t.Parallel()
	const records, budget = 2000, 256 << 10
	r := newRig(t, redistest.Client(t, redistest.Addr(t)), ordered, 2)
	r.series.Padding = 1000
	r.must(r.admin.Retain(t.Context(), control.Retention{Age: time.Hour, Bytes: budget}))
	pub := r.topic.NewPublisher(shard.GiveUpAfter(time.Minute))
	r.must(r.series.Enqueue(t.Context(), pub, 0, records))

	r.awaitLog("publishing has to wait", "size limit", tally.Group)
	r.wantError(reasonToWait(t.Context(), pub), "size limit", tally.Group)
	if stored := pub.Counts().Stored * int64(r.series.Padding); stored > 2*budget {
		t.Errorf("%d bytes are stored, far past the budget of %d", stored, budget)
	}

	r.join(r.topic, tally.Handle)
	r.must(pub.Close(t.Context()))
	r.wantClean(records)
}

func TestFullServerRefusesPublishersAndRecovers(t *testing.T) {
	t.Parallel()
	const records = 30_000 // several times what the server holds
	server := redistest.Process(t, "--maxmemory", "8mb", "--maxmemory-policy", "noeviction")
	r := newRig(t, redistest.Client(t, server.Addr), ordered, 4)
	r.series.Padding = 1000
	publishing := r.start(func(context.Context) error { return r.send(r.publisher(r.topic), 0, records) })
	r.awaitLog("publishing has to wait", "OOM")

	// Lower still, so that the member has to join and commit on a server that stays full.
	r.must(r.rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	r.join(r.topic, tally.Handle)
	r.AwaitCaughtUp()
	r.must(r.rdb.ConfigSet(t.Context(), "maxmemory", "8mb").Err())

	r.must(publishing.wait())
	r.wantClean(records)
}

func TestLargestCompetingBatchLands(t *testing.T) {
	t.Parallel()
	const keys = 10_000
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), competing, 1)
	r.series.Keys = keys
	r.publish(0, keys)
	r.must(r.join(r.topic, tally.Handle, shard.WithCount(keys), shard.ClaimAfter(time.Minute), shard.Drain()).wait())
	r.wantClean(keys)
}

func TestCommitOfFiftyThousandRowsLandsWhole(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		const rows = 50_000
		r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), m, 1)
		r.publish(0, 1)
		r.join(r.topic, func(ctx context.Context, rec *shard.Record, s *tally.State) error {
			for i := range rows {
				rec.PutRow(strconv.Itoa(i), []byte("row"))
			}
			return tally.Handle(ctx, rec, s)
		}, shard.WithLease(time.Minute))

		found := 0
		redistest.Eventually(t, "there is a row", func() bool {
			found = 0
			err := shard.Rows(t.Context(), r.topic, tally.Group, "k0", "", "", func(string, []byte) error {
				found++
				return nil
			})
			return err == nil && found > 0 // on a slow machine, Redis is BUSY with the commit
		})
		if found != rows {
			t.Errorf("the first sight of the rows had %d, want %d", found, rows)
		}
		r.wantClean(1)
	})
}
