package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/verify"
)

const (
	contrastTicks = 1000
	contrastCount = "10" // entries that a competing pod reads at once
	tracedShown   = 7
)

// An outcome is what one mode made of the ticks.
type outcome struct {
	status admin.Status
	quotes []ticker.Quote
	wrong  []verify.Mismatch
	trace  []records.Traced
	alerts alertCounts
}

// contrast has a competing and an ordered group read the same plain entries.
func (d *Demo) contrast(ctx context.Context) error {
	defer d.killPods()
	ticks := d.Ticks[:min(len(d.Ticks), contrastTicks)]
	rules := rulesFor(ticks)
	pass, err := passOver(ticks, rules...)
	if err != nil {
		return err
	}
	symbol := board.Busiest(pass.Quotes(), 1)[0].Symbol
	d.say("\n2. Why order matters\n")
	d.say("%s go to one stream by XADD. Two groups read them, each with two processes\nand the same handler, which takes %v a tick. A competing pod reads %s at a time.\n"+
		"Both have the same %s: for when a symbol crosses the middle of its range.\n",
		report.Of(len(ticks), "tick"), d.Delay, contrastCount, report.Of(len(rules), "alert rule"))

	competing, ordered, err := d.startBothModes(ctx, symbol)
	if err != nil {
		return err
	}
	if err := errors.Join(competing.arm(ctx, rules), ordered.arm(ctx, rules)); err != nil {
		return err
	}
	if err := publish(ctx, ordered.topic, slices.Values(ticks), nil, live.Plain()); err != nil {
		return err
	}
	left, err := competing.outcome(ctx, pass, ticks[0].HasTime)
	if err != nil {
		return err
	}
	right, err := ordered.outcome(ctx, pass, ticks[0].HasTime)
	if err != nil {
		return err
	}

	if err := report.WriteGrid(d.Out, sideBySide(left, right)); err != nil {
		return err
	}
	d.say("\nSome ticks of %s, as number and price:\n", symbol)
	if err := report.WriteGrid(d.Out, traces(left.trace, right.trace)); err != nil {
		return err
	}
	if len(right.wrong) > 0 {
		return fmt.Errorf("the ordered group got %s wrong, such as %v", report.Of(len(right.wrong), "symbol"), right.wrong[0])
	}
	if right.alerts.missed+right.alerts.undue > 0 {
		return fmt.Errorf("the ordered group missed %s and fired %d false ones", report.Of(right.alerts.missed, "alert"), right.alerts.undue)
	}
	if len(left.wrong) == 0 {
		d.say("\nThis time the competing group kept the order too, by luck. Only the ordered one promises it.")
	} else {
		d.say("\nThe competing group's pods overtook each other. In the ordered group a symbol has one owner.")
	}
	return nil
}

// startBothModes returns two groups on one topic, once their pods are ready.
func (d *Demo) startBothModes(ctx context.Context, traced string) (competing, ordered group, err error) {
	if ordered, err = d.newGroup(ctx, "ordered"); err != nil {
		return
	}
	competing = group{ordered.topic, ordered.admin, "competing"}
	handler := []string{"--delay", d.Delay.String(), "--trace", traced}
	owners, err := d.startPods(ordered, 2, handler...)
	if err != nil {
		return
	}
	if _, err = d.startPods(competing, 2, append(handler, "--mode", "competing", "--count", contrastCount)...); err != nil {
		return
	}
	if _, err = ordered.await(ctx, "two pods share the shards", sharedBy(owners...)); err != nil {
		return
	}
	_, err = competing.await(ctx, "two pods compete", func(s admin.Status) bool { return len(s.Members) == 2 })
	return
}

func (g group) outcome(ctx context.Context, pass *verify.Pass, timed bool) (o outcome, err error) {
	if o.status, o.quotes, err = g.settle(ctx); err != nil {
		return o, err
	}
	o.wrong = pass.Compare(o.quotes)
	if o.alerts, err = g.countAlerts(ctx, pass.Alerts(), timed); err != nil {
		return o, err
	}
	o.trace, err = committed.Trace(ctx, g.topic, g.name)
	return o, err
}

func sideBySide(left, right outcome) [][]string {
	row := func(label string, figure func(outcome) int64) []string {
		return []string{label, report.Count(figure(left)), report.Count(figure(right))}
	}
	return [][]string{
		{"", "COMPETING", "ORDERED"},
		row("Records handled by pod-1", func(o outcome) int64 { return o.handledBy("pod-1") }),
		row("Records handled by pod-2", func(o outcome) int64 { return o.handledBy("pod-2") }),
		row("Pending at the end", func(o outcome) int64 { return o.status.Pending }),
		row("Ticks out of order", outcome.outOfOrder),
		row("Symbols", func(o outcome) int64 { return int64(len(o.quotes)) }),
		row("  with a wrong last price", func(o outcome) int64 { return o.wrongIn("last") }),
		row("  with wrong upticks", func(o outcome) int64 { return o.wrongIn("upticks") }),
		row("Alerts due", func(o outcome) int64 { return o.alerts.due }),
		row("  missed", func(o outcome) int64 { return o.alerts.missed }),
		row("False alerts", func(o outcome) int64 { return o.alerts.undue }),
	}
}

func (o outcome) handledBy(pod string) (n int64) {
	for _, m := range o.status.Members {
		if m.Name == pod {
			n += m.Handled
		}
	}
	// No shard moves in this part, so a shard's count is its owner's.
	for _, s := range o.status.Shards {
		if s.Owner == pod {
			n += s.Handled
		}
	}
	return n
}

func (o outcome) outOfOrder() (n int64) {
	for _, q := range o.quotes {
		n += int64(q.OutOfOrder)
	}
	return n
}

func (o outcome) wrongIn(field string) (n int64) {
	for _, m := range o.wrong {
		if m.Has(field) {
			n++
		}
	}
	return n
}

// traces shows a few ticks as sent and as each group handled them, from just
// before the first that the competing group took out of turn.
func traces(competing, ordered []records.Traced) [][]string {
	sent := slices.SortedFunc(slices.Values(competing), byID)
	first := 0
	for first < len(sent) && sent[first].ID == competing[first].ID {
		first++
	}
	from := max(0, min(first-2, len(sent)-tracedShown))

	row := func(label string, trace []records.Traced) []string {
		cells := make([]string, min(tracedShown, len(sent)))
		inTurn := slices.SortedFunc(slices.Values(trace), byID)
		for i := 0; i < len(cells) && from+i < len(trace); i++ {
			number, _ := slices.BinarySearchFunc(inTurn, trace[from+i], byID)
			cells[i] = fmt.Sprintf("#%d %v", number+1, trace[from+i].Price)
		}
		return append([]string{label}, cells...)
	}
	return [][]string{row("Sent", sent), row("Competing", competing), row("Ordered", ordered)}
}

func byID(a, b records.Traced) int { return a.ID.Compare(b.ID) }
