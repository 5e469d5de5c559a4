//go:build unix

package upgrade_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

const (
	ordersTopic  = "orders"
	parcelsTopic = "parcels"
	billing      = "--topic orders --group billing"
	mail         = "orders -drain mail"
	receive      = "orders -topic parcels -drain receive"
)

// orders is the part that a user's Go program keeps: states, rows, an output
// with a second group and, from format 2 on, timers, the index and an outbox.
type orders struct {
	*rig
	creator build
	// items has what each key's ledger must hold in the end, and parcels the same for the depot.
	items   map[string][]any
	parcels []any
	// turn makes the keys and items of each build's turn its own.
	turn int
}

func newOrders(r *rig) *orders { return &orders{rig: r, items: map[string][]any{}} }

func (o *orders) hasOutbox() bool { return o.creator.format >= 2 }

func (o *orders) hasTimers() bool { return o.creator.format >= 2 && o.mode == ordered }

func (o *orders) topics() []string {
	if o.hasOutbox() {
		return []string{ordersTopic, parcelsTopic}
	}
	return []string{ordersTopic}
}

func (o *orders) create(b build) {
	o.creator = b
	o.xadd(ordersTopic, paid)
	o.items["ana"] = []any{"tea/kg"}
	if o.hasOutbox() {
		o.run(b, receive)
		o.ship("books")
	}
	if o.hasTimers() {
		o.order("bo", "insure")
	}
	o.run(b, o.bill("-drain"))
	o.run(b, mail)
}

// paid is an entry that must count once, however often it is added.
var paid = []string{"key", "ana", "value", "tea", "header.unit", "/kg", "event_id", "payment-1"}

// work leaves invoices that the mailer has not read.
func (o *orders) work(b build) {
	o.turn++
	o.order("ana", fmt.Sprint("rice-", o.turn))
	if o.hasOutbox() {
		o.run(b, "resume --publishers --topic parcels")
	}
	if o.status(b, billing).Dead > 0 {
		o.run(b, "dead retry --all "+billing)
	}
	o.run(b, o.bill("-drain"))
}

// leaveUnfinished leaves a skipped and a held record, with a parked one and a timer behind that, a full outbox and unread entries.
func (o *orders) leaveUnfinished(b build) {
	held := fmt.Sprint("held-", o.turn)
	o.order(fmt.Sprint("skipped-", o.turn), "skipped")
	switch {
	case o.hasTimers():
		o.order(held, "remind note", "held", "salt")
		o.items[held] = append(o.items[held], "reminder with note")
	case o.mode == ordered:
		o.order(held, "held", "salt")
	default: // a competing group lets later entries overtake
		o.order(held, "held")
	}
	if o.hasOutbox() {
		o.run(b, "pause --publishers --topic parcels")
		o.ship("lamp")
		o.ship("desk")
	}
	member := o.start(b, o.bill("-broken"))
	o.await(b, billing, "only dead letters, what they hold and the outbox are left", func(s status) bool {
		if o.hasOutbox() {
			return s.Dead == 2 && len(s.Outboxes) == 1 && s.Outboxes[0].Lag == 2 && s.Lag == s.Parked+2
		}
		return s.Dead == 2 && s.Lag == s.Parked
	})
	member.Stop()
	o.xadd(ordersTopic, paid)
	o.order("ana", fmt.Sprint("milk-", o.turn))
}

func (o *orders) lines() []string {
	lines := []string{"orders print", "status " + billing, "dead list " + billing}
	if o.hasOutbox() {
		lines = append(lines, "orders index", "status --topic parcels --group receiving")
	}
	return lines
}

func (o *orders) members() []string { return []string{o.bill("-drain"), mail} }

func (o *orders) finish() {
	b := o.present
	o.work(b)
	if o.hasTimers() {
		o.xadd(ordersTopic, []string{"key", "bo", "value", "ask"})
		o.items["bo"] = append(o.items["bo"], "insured until 2199-01-01")
		redistest.Eventually(o, "only the far timer is left", func() bool {
			o.run(b, o.bill("-drain"))
			return o.status(b, billing).Timers <= 1
		})
	}
	o.run(b, mail)
	var want []row
	for _, key := range slices.Sorted(maps.Keys(o.items)) {
		want = append(want, row{"key": key, "billed": o.items[key], "rows": o.items[key], "mailed": o.items[key]})
	}
	o.wantPrintout("at the end", printout{"orders print": want})
	if o.hasOutbox() {
		o.run(b, receive)
		o.wantPrintout("at the end", printout{"orders -topic parcels parcels": {{"received": o.parcels}}})
	}
}

func (o *orders) bill(flags string) string {
	return fmt.Sprintf("orders -competing=%t %s bill", o.mode == competing, flags)
}

// order adds a key's items at one instant.
func (o *orders) order(key string, items ...string) {
	var entries [][]string
	for _, item := range items {
		entries = append(entries, []string{"key", key, "value", item})
		o.items[key] = append(o.items[key], item)
	}
	o.xadd(ordersTopic, entries...)
}

func (o *orders) ship(parcel string) {
	o.order("cy", "ship "+parcel)
	o.parcels = append(o.parcels, parcel)
}
