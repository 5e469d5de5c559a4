//go:build unix

package upgrade_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
)

const releasedCells = 8

// A letter is a dead letter, without the shard that a reshard changes.
type letter struct {
	ID, Key, Created, Failed, Reason string
	Held                             bool
	Attempts                         int
	Value                            []byte
	Fields                           map[string]string
}

func (r *rig) letters(b build) []letter {
	r.Helper()
	return slices.SortedFunc(slices.Values(list[letter](r, b, "dead list")), func(a, b letter) int { return strings.Compare(a.ID, b.ID) })
}

// finish has b settle the release's dead letters and fire its dormant rules, while
// a member runs. Both builds must then show the results of one sequential pass.
func (r *rig) finish(b build) {
	r.awaitHandled()
	r.want("the dead letters", spell(r.letters(b)), spell(r.kept.letters))
	for _, l := range r.kept.letters {
		if l.Fields["price"] == "dear" {
			r.run(b, "dead drop", l.ID)
		} else {
			r.run(b, "dead retry", l.ID)
		}
	}
	r.expect(r.buriedTick())
	r.base = spike
	r.trade(b, 1)
	r.awaitHandled()
	status := r.Await("no dead letter is left", func(s admin.Status) bool { return s.Dead == 0 })
	if status.Handled != r.records || status.Duplicates != r.repeats || status.Lost != 0 || status.Parked != 0 || status.Pending != 0 {
		r.Errorf("the group's figures are %+v, want %d handled, %d duplicates, and none lost or unfinished", status.Figures, r.records, r.repeats)
	}

	r.run(b, notify)
	var delivered []string
	entries, err := r.rdb.XRange(r.Context(), firedStream, "-", "+").Result()
	r.must(err)
	for _, entry := range entries {
		delivered = append(delivered, fmt.Sprint(entry.Values["event_id"]))
	}
	slices.Sort(delivered)
	r.wantResults(r.next, delivered)
	// The release cannot read the states of format 2.
	if upgraded, err := shard.Open(r.Context(), r.rdb, topic); err != nil || upgraded.Format() == 1 {
		r.wantResults(r.old, delivered)
	}
}

// wantResults checks the quotes, candles, rules and alerts that b shows.
func (r *rig) wantResults(b build, delivered []string) {
	r.run(b, "verify", r.tickFile("all.csv", func(ticker.Tick) bool { return true }))

	fired, alerts := list[ticker.Alert](r, b, "alert fired"), r.pass.Alerts()
	r.want(b.name+"'s alerts", spellAlerts(fired), spellAlerts(alerts))
	ids := eventIDs(fired)
	r.want(b.name+"'s event IDs", slices.Compact(slices.Clone(ids)), delivered)
	r.want(b.name+"'s event IDs from before the upgrade", slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(r.kept.eventIDs, id) }), r.kept.eventIDs)

	left := slices.DeleteFunc(slices.Clone(r.rules), func(rule ticker.Rule) bool {
		return rule.When == ticker.Above && slices.ContainsFunc(alerts, func(a ticker.Alert) bool { return a.ID == rule.ID })
	})
	r.want(b.name+"'s rules", spellRules(list[ticker.Rule](r, b, "alert list")), spellRules(left))
}

func (r *rig) want(what string, got, want []string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s are\n%s\nwant\n%s", what, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func spell(letters []letter) (lines []string) {
	for _, l := range letters {
		lines = append(lines, fmt.Sprintf("%+v", l))
	}
	return lines
}

// spellAlerts returns the alerts by symbol, each in its order, with the cells that the release has and without their event IDs.
func spellAlerts(alerts []ticker.Alert) (lines []string) {
	for _, a := range slices.SortedStableFunc(slices.Values(alerts), func(a, b ticker.Alert) int { return cmp.Compare(a.Symbol, b.Symbol) }) {
		a.EventID = ""
		lines = append(lines, fmt.Sprint(a.Row()[:releasedCells]))
	}
	return lines
}

func spellRules(rules []ticker.Rule) (lines []string) {
	for _, rule := range rules {
		lines = append(lines, fmt.Sprint(rule.Row()))
	}
	slices.Sort(lines)
	return lines
}

func eventIDs(alerts []ticker.Alert) (ids []string) {
	for _, a := range alerts {
		ids = append(ids, a.EventID)
	}
	slices.Sort(ids)
	return ids
}
