//go:build unix

package upgrade_test

import (
	"strings"
	"testing"
)

func TestAFullServerIsLeftToTheRelease(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		r := newRig(t, ordered)
		r.storeLittle(old)
		before, digest := r.print(old, littleLines), r.digest()

		must(t, r.rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
		r.wantRefusal("upgrade", "maxmemory")
		if r.digest() != digest {
			t.Error("it has written to Redis")
		}

		must(t, r.rdb.ConfigSet(t.Context(), "maxmemory", "100mb").Err())
		r.run(old, r.evaluate("--drain"))
		r.upgrade(r.present, marketTopic)
		r.wantPrintout("once there is room", before)
	})
}

func TestADamagedStateStopsNoOther(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		r := newRig(t, ordered)
		r.storeLittle(old)
		before := r.print(old, []string{"quotes BBCA", "candles BBCA --interval 1m", "candles BBCA --interval 1d"})
		hash := r.hashWithState("TLKM")
		state := r.rdb.HGet(t.Context(), hash, "TLKM").Val()
		damaged := state[:len(state)-10]
		must(t, r.rdb.HSet(t.Context(), hash, "TLKM", damaged).Err())

		said := r.upgrade(r.present, marketTopic)
		if old.format == 1 && (!strings.Contains(said, "1 state could not be read") || !strings.Contains(said, "TLKM")) {
			t.Errorf("the upgrade, which has to convert each state, says %q", said)
		}
		if r.rdb.HGet(t.Context(), r.hashWithState("TLKM"), "TLKM").Val() != damaged {
			t.Error("the damaged state has changed")
		}
		r.wantPrintout("beside a damaged state", before)
	})
}

func (r *rig) hashWithState(symbol string) string {
	for _, hash := range r.rdb.Keys(r.Context(), "*:group:evaluators:state").Val() {
		if r.rdb.HExists(r.Context(), hash, symbol).Val() {
			return hash
		}
	}
	r.Fatalf("found no state of %s", symbol)
	return ""
}
