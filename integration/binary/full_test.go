//go:build unix

package binary_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func newSmallServer(t testing.TB, maxmemory string) *rig {
	addr := redistest.Process(t, "--maxmemory", maxmemory).Addr
	return &rig{TB: t, addr: addr, rdb: redistest.Client(t, addr)}
}

// addTicks adds some by XADD, or none if Redis is full.
func (r *rig) addTicks(first, count int, tick func(n int) []string) bool {
	r.Helper()
	_, err := r.rdb.TxPipelined(r.Context(), func(p redis.Pipeliner) error {
		for n := first; n < first+count; n++ {
			p.XAdd(r.Context(), &redis.XAddArgs{Stream: topic, Values: tick(n)})
		}
		return nil
	})
	if err != nil && !strings.Contains(err.Error(), "OOM") && !strings.Contains(err.Error(), "EXECABORT") {
		r.Fatal(err)
	}
	return err == nil
}

func plainTick(n int) []string {
	return []string{"symbol", "S" + strconv.Itoa(n%50), "price", "100", "size", "1", "venue", "a text that makes an entry of the usual size"}
}

func TestAServerThatXADDHasFilledHeals(t *testing.T) {
	t.Parallel()
	r, ticks := newSmallServer(t, "12mb"), 0
	for r.addTicks(ticks, 500, plainTick) {
		ticks += 500
	}
	r.run("evaluate --drain")
	if s := fleet.Watch(t, r.rdb, topic, group).Status(); s.Handled != int64(ticks) {
		t.Errorf("%d of %d ticks were handled", s.Handled, ticks)
	}
	if !r.addTicks(ticks, 500, plainTick) {
		t.Error("Redis is still full")
	}
}

func TestHandledEntriesGoBeforeXADDFailsAndFiredAlertsStay(t *testing.T) {
	t.Parallel()
	r := newSmallServer(t, "12mb")
	r.run("alert add S1 above 1 --id early")
	r.start("evaluate")
	r.run("evaluate --drain")
	r.Group = fleet.Watch(t, r.rdb, topic, group)
	for ticks := 0; ticks < 500_000; ticks += 1000 { // several times what the server holds
		if !r.addTicks(ticks, 1000, plainTick) {
			t.Fatalf("XADD has failed after %d ticks, of which %d wait", ticks, r.Status().Lag)
		}
		if ticks%5000 == 0 {
			r.AwaitCaughtUp()
			redistest.Eventually(t, "there is room", func() bool { return redistest.Figure(t, r.rdb, "Memory", "used_memory") < 11<<20 })
		}
	}
	r.wantText(r.run("alert fired"), "early")
}
