//go:build unix

package binary_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/sim"
	"github.com/ticklane/ticklane/ticker/verify"
)

var reshardRate = flag.Int("reshard.rate", 20_000, "ticks a second under which the test reshards")

func (r *rig) awaitCrossed(shards int) {
	r.Helper()
	r.Await(fmt.Sprint("the group is on ", shards, " shards"), func(s admin.Status) bool { return s.Reshard == nil && len(s.Shards) == shards })
	r.AwaitProgress(1)
}

func TestReshardsWithKillsEqualTheSequentialPass(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--shards 4")
	opened, err := shard.Open(t.Context(), r.rdb, topic)
	r.must(err)
	market, err := sim.New(sim.Config{Seed: 1})
	r.must(err)

	// Each of the first ticks gives a level that its symbol will keep crossing.
	first, pass := make([]ticker.Tick, 50), verify.NewPass(time.UTC)
	var rules []ticker.Rule
	for i := range first {
		market.Next(&first[i])
		rule := ticker.NewRule(first[i].Symbol, ticker.Crosses, first[i].Price)
		rule.ID = fmt.Sprint("rule-", i)
		r.must(pass.AddRule(rule))
		rules = append(rules, rule)
	}
	editor := live.NewEditor(opened, group)
	_, err = editor.Put(t.Context(), rules)
	r.must(err)
	r.must(editor.Close(t.Context()))

	doomed := r.join("a", "--shards 4")
	r.join("b", "--shards 4")
	load := r.start("generate --shards 4 --seed 1 --rate", fmt.Sprint(*reshardRate))
	r.AwaitProgress(1)
	r.wantText(r.run("reshard --shards 16"), "from 4 to 16 shards")
	r.awaitCrossed(16)

	command := r.start("reshard --shards 7")
	r.Await("the reshard has begun", func(s admin.Status) bool { return s.Reshard != nil || len(s.Shards) == 7 })
	doomed.Kill()
	command.Wait(0)
	r.join("c", "--shards 4")
	r.awaitCrossed(7)

	// This one dies before it hears that it has succeeded.
	link := redistest.NewLink(t, r.addr)
	began := link.SwallowReply("generations")
	command = r.start("reshard --shards 1 --redis redis://" + link.Addr)
	redistest.Await(t, "the reshard has begun", began)
	link.Cut()
	command.Kill()
	r.awaitCrossed(1)

	r.run("reshard --shards 32")
	r.awaitCrossed(32)

	ticks := r.published(load)
	r.AwaitCaughtUp()
	for _, tick := range first {
		pass.Add(tick)
	}
	for tick := (ticker.Tick{}); pass.Ticks() < uint64(ticks); pass.Add(tick) {
		market.Next(&tick)
	}
	if wrong, err := pass.Verify(t.Context(), opened, group); err != nil || len(wrong) > 0 {
		t.Errorf("%d symbols have wrong quotes or candles: %v", len(wrong), err)
	}
	var fired []ticker.Alert
	r.must(committed.Fired(t.Context(), opened, group, time.Time{}, false, func(a ticker.Alert) error {
		fired = append(fired, a)
		return nil
	}))
	if got, want := spell(fired), spell(pass.Alerts()); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("%d alerts have fired, which are not the %d of the sequential pass", len(got), len(want))
	}
	t.Logf("%d ticks, %d alerts", ticks, len(fired))
}

// spell returns the alerts by symbol, each in its order, and without their event IDs.
func spell(alerts []ticker.Alert) (lines []string) {
	slices.SortStableFunc(alerts, func(a, b ticker.Alert) int { return strings.Compare(a.Symbol, b.Symbol) })
	for _, a := range alerts {
		a.EventID, a.FiredAt = "", time.Time{}
		lines = append(lines, fmt.Sprint(a.Row()))
	}
	return lines
}

// BenchmarkReshard takes three members through 16, 7, 1, 32 and 4 shards, under
// 200,000 ticks a second of 1,000 symbols. It reports the longest that one Publish
// took, and the longest that any tick took from reaching Redis to its commit.
func BenchmarkReshard(b *testing.B) {
	r := newRig(b, "--shards 4")
	opened, err := shard.Open(b.Context(), r.rdb, topic)
	r.must(err)
	var mu sync.Mutex
	longest := map[string]time.Duration{}
	note := func(unit string, d time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		longest[unit] = max(longest[unit], d)
	}
	observer := shard.OnCommit(func(c shard.Commit) {
		for _, latency := range c.Latencies {
			note("key-wait-ms", latency.Duration)
		}
	})

	ctx, stop := context.WithCancel(b.Context())
	var running sync.WaitGroup
	run := func(work func() error) {
		running.Go(func() {
			if err := work(); err != nil && ctx.Err() == nil {
				b.Error(err)
			}
		})
	}
	for i := range 3 {
		run(func() error {
			return live.Evaluate(ctx, opened, group, live.Config{}, observer, shard.WithName(fmt.Sprint(i)))
		})
	}
	r.AwaitShares(1, 1, 2)
	r.start("generate --rate 200000")
	run(func() (err error) {
		pub, value := opened.NewPublisher(), (&ticker.Tick{Price: ticker.Int(1)}).AppendValue(nil)
		for pace := time.Tick(time.Millisecond); err == nil; <-pace {
			began := time.Now()
			err = pub.Publish(ctx, "PROBE", value)
			note("publish-ms", time.Since(began))
		}
		return err
	})

	for b.Loop() {
		for _, shards := range []int{16, 7, 1, 32, 4} {
			<-time.After(time.Second)
			r.run("reshard --shards", fmt.Sprint(shards))
			r.awaitCrossed(shards)
		}
	}
	r.AwaitProgress(200_000)
	stop()
	running.Wait()
	b.ReportMetric(0, "ns/op")
	for unit, d := range longest {
		b.ReportMetric(d.Seconds()*1000, unit)
	}
}
