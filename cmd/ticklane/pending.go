package main

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func (a *app) pendingCommand() *cobra.Command {
	const noun = "pending entry"
	return parent(
		&cobra.Command{
			Use:   "pending",
			Short: "List, hand back or bury a competing group's pending entries",
			Long:  "A pending entry was delivered to a competing consumer, and is not yet acknowledged.",
		},
		listCommand(a, &cobra.Command{
			Use:   "list",
			Short: "Show each pending entry's consumer, idle time and deliveries",
			Long: `Show each pending entry's consumer, idle time and deliveries. A live consumer keeps
resetting the idle time. Handing an entry back sets it to a day, so that the next
consumer to ask takes it.`,
			Example: "  ticklane pending list --group workers",
		}, ofGroup(a, (*admin.Admin).Pending), pendingColumns, newPendingRow),
		a.remedyCommand(&cobra.Command{
			Use:     "claim ID... | --all",
			Short:   "Hand pending entries to the next consumer that asks, without waiting for --claim-after",
			Example: "  ticklane pending claim 1740103200000-0\n  ticklane pending claim --all",
		}, remedy{apply: (*admin.Admin).Claim, noun: noun, done: "Handed back %s."}),
		a.remedyCommand(&cobra.Command{
			Use:     "bury ID... | --all",
			Short:   "Make dead letters of pending entries",
			Example: "  ticklane pending bury 1740103200000-0",
		}, remedy{apply: (*admin.Admin).Bury, noun: noun, done: "Moved %s to the dead letters."}),
	)
}

type pendingRow struct {
	ID          shard.ID `json:"id"`
	Consumer    string   `json:"consumer"`
	IdleSeconds float64  `json:"idle_seconds"`
	Deliveries  int      `json:"deliveries"`
}

var pendingColumns = []string{"id", "consumer", "idle_seconds", "deliveries"}

func newPendingRow(p admin.PendingEntry) pendingRow {
	return pendingRow{p.ID, p.Consumer, seconds(p.Idle), p.Deliveries}
}

func (p pendingRow) Row() []string {
	return []string{p.ID.String(), p.Consumer, cell(p.IdleSeconds), cell(p.Deliveries)}
}
