//go:build unix

package upgrade_test

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// calendarFlags have a session that leaves out the first and the last minutes of each day's trading.
const calendarFlags = "--session 16:55-17:05 --candles 5m:1y,1h:2y,1d:forever"

func TestUpgradeGivesAGroupItsSessionAndIntervals(t *testing.T) {
	forFormatsBefore(t, 2, func(t *testing.T, old build) {
		r := newRig(t, ordered)
		r.storeLittle(old)
		r.run(r.present, "upgrade "+calendarFlags)
		r.wantRefusal("evaluate --drain --session 09:00-16:00", "16:55-17:05")
		minutes := r.start(r.present, "candles BBCA --interval 1m")
		minutes.Wait(2)
		if !strings.Contains(minutes.Stderr(), "[5m 1h 1d]") {
			t.Errorf("the refusal does not name the stored intervals: %v", minutes)
		}

		// A group that has them keeps them.
		r.run(r.present, "upgrade --session 09:00-16:00 --candles 1m:1d")

		fresh := newRig(t, ordered)
		fresh.run(r.present, "evaluate --drain --shards 2 --late apply "+calendarFlags)
		fresh.xadd(marketTopic, littleEntries(0, 2*roundsADay)...)
		candles := []string{"candles BBCA --interval 5m", "candles BBCA --interval 1h", "candles BBCA --interval 1d"}
		fresh.run(r.present, "evaluate --drain")
		r.wantPrintout("after the upgrade", fresh.print(r.present, candles))

		for _, each := range []*rig{r, fresh} {
			each.xadd(marketTopic, littleEntries(2*roundsADay, 4*roundsADay)...)
			each.run(r.present, "evaluate --drain "+calendarFlags)
		}
		r.wantPrintout("two days later", fresh.print(r.present, append(candles, "quotes")))
	})
}

func TestBadSettingsChangeNothing(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		r := newRig(t, ordered)
		r.storeLittle(old)
		before := r.digest()
		r.start(r.present, "upgrade --session noon").Wait(2)
		r.start(r.present, "upgrade --candles 7m:1d").Wait(2)
		r.wantRefusal("upgrade --topic misspelt", "misspelt")
		if r.digest() != before {
			t.Error("it has written to Redis")
		}
	})
}

// No tick comes after the upgrade.
func TestTheClockClosesEachSymbolsLastCandles(t *testing.T) {
	forFormatsBefore(t, 2, func(t *testing.T, old build) {
		r := newRig(t, ordered)
		r.storeLittle(old)
		r.upgrade(r.present, marketTopic)
		member := r.start(r.present, r.evaluate(""))
		r.await(r.present, "", "no timer is left", func(s status) bool { return s.Timers == 0 })
		member.Stop()

		last := tickOf("BBCA", 2*roundsADay-1, 9000).time
		var want []string
		for _, symbol := range []string{"BBCA", "TLKM"} {
			for interval, length := range map[string]time.Duration{"1m": time.Minute, "1h": time.Hour, "1d": 24 * time.Hour} {
				want = append(want, symbol+" "+interval+" "+last.Truncate(length).Format(time.RFC3339))
			}
		}
		var got []string
		for _, record := range r.rows(r.present, "tail --of candles") {
			candle, _ := record["candle"].(map[string]any)
			got = append(got, row(candle).text("symbol")+" "+row(candle).text("interval")+" "+row(candle).text("start"))
		}
		slices.Sort(got)
		slices.Sort(want)
		r.wantList("the candles in the output", got, want)
	})
}

// wantRefusal runs a line of this build that must end with status 1, and say something.
func (r *rig) wantRefusal(line, says string) {
	r.Helper()
	p := r.start(r.present, line)
	p.Wait(1)
	if !strings.Contains(p.Stderr(), says) {
		r.Errorf("the refusal does not say %q: %v", says, p)
	}
}
