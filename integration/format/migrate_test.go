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
	for _, topic := range []string{"orders", "jobs", "market"} {
		w.want("the upgrade of "+topic+" has work to do", w.upgrade(topic), true)
		w.want("its repeat has work to do", w.upgrade(topic), false)
	}
	w.secondHalf()
}

// upgrade reports whether the topic was in an older format.
func (w world) upgrade(topic string) bool {
	w.Helper()
	return !strings.Contains(w.run(topic, "upgrade"), "already")
}
