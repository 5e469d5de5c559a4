//go:build unix

package library_test

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

func TestRetentionCountsTheOverheadOfSmallFrames(t *testing.T) {
	t.Parallel()
	const size, limit, frames = 256 << 10, 1.3, 6000
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 1)
	r.series.Padding = 12 // which makes a record as large as a tick
	r.must(r.admin.Retain(t.Context(), control.Retention{Age: time.Hour, Bytes: size}))
	r.join(r.topic, ignore[tally.State])
	pub, log := r.publisher(r.topic), r.logKey(r.heads()[0], 0)

	var most int64
	for frame, sent := 1, 0; frame <= frames; frame++ {
		next := sent + 1 + frame%2
		r.must(r.send(pub, sent, next))
		sent = next
		if frame%250 == 0 {
			held, err := r.rdb.MemoryUsage(t.Context(), log, 0).Result()
			r.must(err)
			most = max(most, held)
		}
	}
	if ratio := float64(most) / size; ratio > limit || ratio < 0.5 {
		t.Errorf("Redis held up to %.2f times the retention's size, want from 0.5 to %v", ratio, limit)
	}
}

func TestConnectionsDoNotGrowWithTheShards(t *testing.T) {
	t.Parallel()
	const shards, records, limit = 1024, 2000, 40
	addr := redistest.RealAddr(t)
	rdb := redistest.Client(t, addr)
	r := newRig(t, rdb, ordered, shards)
	r.series.Keys = records
	for _, name := range []string{"a", "b"} {
		r.join(r.open(redistest.Client(t, addr)), tally.Handle, shard.WithName(name))
	}
	r.AwaitShares(shards/2, shards/2)
	pub := r.publisher(r.topic)
	r.must(r.send(pub, 0, records))
	r.must(pub.Close(t.Context()))
	r.AwaitCaughtUp()

	if held := int(redistest.Figure(t, rdb, "Clients", "connected_clients")) - int(rdb.PoolStats().TotalConns); held >= limit {
		t.Errorf("two members hold %d connections, want fewer than %d", held, limit)
	}
}

// Commands are counted as Redis does, with those of scripts.
func TestCommandsDoNotGrowWithTheShards(t *testing.T) {
	t.Parallel()
	const shards, perSecond, perStatus = 1024, 200, 200
	rdb := redistest.Client(t, redistest.RealAddr(t))
	r := newRig(t, rdb, ordered, shards)
	r.series.Keys = 4 * shards
	r.publish(0, r.series.Keys)
	r.drain()
	commands := func() float64 { return redistest.Figure(t, rdb, "Stats", "total_commands_processed") }
	before := commands()
	r.Status()
	if got := commands() - before; got > perStatus {
		t.Errorf("a status takes %.0f commands, want at most %d", got, perStatus)
	}

	r.join(r.topic, tally.Handle)
	r.AwaitShares(shards)
	ticks := time.Tick(5 * time.Second) // in which a member does all that it does
	redistest.Eventually(t, "the member is idle", func() bool {
		began, before := time.Now(), commands()
		<-ticks
		return commands()-before < perSecond*time.Since(began).Seconds()
	})
}
