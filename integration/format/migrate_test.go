//go:build unix

package format_test

import (
	"strings"
	"testing"
)

// The story of this snapshot lacks the chapters on timers, outboxes and coins.
func TestFormat1CarriesOnAfterAnUpgrade(t *testing.T) {
	w := newWorld(t)
	w.restore("testdata/format1.json")
	w.upgrade("orders", "jobs", "market")
	w.secondHalf()
}

func TestFormat2CarriesOnAfterAnUpgrade(t *testing.T) {
	w := newWorld(t)
	w.restore("testdata/format2.json")
	w.upgrade("orders", "jobs", "market", "packed", "parcels", "coins", "coin-alerts")
	w.secondHalf()
	w.secondHalfOfFormat2()
}

func (w world) upgrade(topics ...string) {
	w.Helper()
	for _, topic := range topics {
		w.want("the upgrade of "+topic+" has nothing to do", strings.Contains(w.run(topic, "upgrade"), "already"), false)
		w.want("its repeat has nothing to do", strings.Contains(w.run(topic, "upgrade"), "already"), true)
	}
}
