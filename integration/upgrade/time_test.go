//go:build unix

package upgrade_test

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// keptMinutes is how many one-minute candles a symbol keeps by default.
const keptMinutes = 10_080

// The symbol has had more minutes than are kept, and a late tick.
func TestHoursAndDaysOutliveTheirMinutes(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		// The days before these lack some of their minutes, and those after them are still open.
		const wholeDays = " --since 2025-01-23 --until 2025-01-29"
		r := newRig(t, ordered)
		var ticks []tick
		trade := func(b build) {
			for range keptMinutes + 2000 {
				n := len(ticks)
				ticks = append(ticks, tick{"BBCA", opening.Add(time.Duration(n) * time.Minute), 9000 + n%97, 1 + n%13})
			}
			r.write("feed.csv", csv(ticks))
			r.run(b, "replay --shards 1 feed.csv")
			r.run(b, "evaluate --drain")
		}
		trade(old)
		late := tick{"BBCA", ticks[len(ticks)-100].time.Add(time.Second), 7777, 1}
		r.xadd(marketTopic, late.entry())
		r.run(old, "evaluate --drain")
		minutes := r.print(old, []string{"quotes", "candles BBCA --interval 1m"})
		longer := r.print(old, []string{"candles BBCA --interval 1h" + wholeDays, "candles BBCA --interval 1d" + wholeDays})

		r.upgrade(r.present, marketTopic)
		r.wantPrintout("after the upgrade", minutes)
		r.wantPrintout("after the upgrade", longer)

		trade(r.present)
		r.wantRows("the minutes that have aged out", r.rows(r.present, "candles BBCA --interval 1m"+wholeDays), nil)
		r.wantPrintout("without their minutes", longer)
	})
}

// A tick from the future is what tempts an upgrade to look at a clock.
func TestTheResultDoesNotDependOnWhenItRuns(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		early := newRig(t, ordered)
		early.storeLittle(old)
		soon := tick{"BBCA", time.Now().Add(time.Hour), 9000, 1}
		far := tick{"TLKM", time.Date(2199, 1, 1, 0, 0, 0, 0, time.UTC), 9000, 1}
		early.xadd(marketTopic, soon.entry(), far.entry())
		early.run(old, "evaluate --drain")
		late := early.clone(t)

		early.upgrade(early.present, marketTopic)
		upgraded := time.Now().Unix()
		want := early.print(early.present, append([]string{"state list"}, littleLines...))
		redistest.Eventually(t, "the clock shows another second", func() bool { return time.Now().Unix() > upgraded })
		late.upgrade(late.present, marketTopic)
		late.wantPrintout("after a later upgrade", want)
	})
}
