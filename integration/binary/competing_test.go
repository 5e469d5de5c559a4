//go:build unix

package binary_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/shard/admin"
)

// ticksInQuotes returns how many ticks each symbol's quote has counted.
func (r *rig) ticksInQuotes(flags string) map[string]int {
	r.Helper()
	ticks := map[string]int{}
	for line := range strings.Lines(r.run("quotes --format json " + flags)) {
		var quote struct {
			Symbol string
			Ticks  int
		}
		r.must(json.Unmarshal([]byte(line), &quote))
		ticks[quote.Symbol] = quote.Ticks
	}
	return ticks
}

func TestConsumerIsKilledBetweenItsReadAndItsAck(t *testing.T) {
	t.Parallel()
	const flags = "--mode competing --count 10 --claim-after 500ms"
	r := newRig(t, flags)
	r.run("generate --plain --ticks 200 --symbols 5")
	doomed := r.join("pod-1", flags+" --delay 1h")
	r.Await("it has read a batch", func(s admin.Status) bool { return s.Pending == 10 })
	doomed.Kill()
	r.run("evaluate --drain --name pod-2 " + flags)

	r.run("evaluate --drain --group ordered")
	if got, want := r.ticksInQuotes(""), r.ticksInQuotes("--group ordered"); len(got) != 5 || !maps.Equal(got, want) {
		t.Errorf("the quotes count %v ticks, want %v", got, want)
	}
	if pending, err := r.rdb.XPending(t.Context(), topic, group).Result(); err != nil || pending.Count != 0 {
		t.Errorf("XPENDING = %+v, %v; want none", pending, err)
	}
	if status := r.Status(); status.Handled != 200 || status.Dead != 0 {
		t.Errorf("status = %+v, want 200 handled", status.Figures)
	}
}

// A slow consumer holds the first ticks while a quick one handles the rest.
func TestVerifyFindsACompetingGroupsDisorder(t *testing.T) {
	t.Parallel()
	const flags, market = "--mode competing --count 10", "--symbols 2"
	r := newRig(t, flags)
	r.run("generate --plain --ticks 200 " + market)
	slow := r.join("pod-1", flags+" --delay 1h")
	r.Await("it has read a batch", func(s admin.Status) bool { return s.Pending == 10 })
	r.join("pod-2", flags)
	r.Await("the other has done the rest", func(s admin.Status) bool { return s.Handled == 190 })
	slow.Kill()
	r.run("pending claim --all")
	r.AwaitCaughtUp()

	verify := r.start("verify", r.tickFile(200, market))
	r.wantText(verify.Wait(1), "BBCA", "out_of_order")
	r.wantText(verify.Stderr(), "differs from the sequential pass")
}
