package operate

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

func pendingCommand(a *cli.App) *cobra.Command {
	const noun = "pending entry"
	return cli.Parent(
		&cobra.Command{
			Use:   "pending",
			Short: "List, hand back or bury a competing group's pending entries",
			Long:  "A pending entry was delivered to a competing consumer, and is not yet acknowledged.",
		},
		cli.ListCommand(a, &cobra.Command{
			Use:   "list",
			Short: "Show each pending entry's consumer, idle time and deliveries",
			Long: `Show each pending entry's consumer, idle time and deliveries. A live consumer keeps
resetting the idle time. Handing an entry back sets it to a day, so that the next
consumer to ask takes it.`,
			Example: "  ticklane pending list --group workers",
		}, cli.OfGroup(a, (*control.Admin).Pending), pendingColumns, newPendingRow),
		a.RemedyCommand(&cobra.Command{
			Use:     "claim ID... | --all",
			Short:   "Hand pending entries to the next consumer that asks, without waiting for --claim-after",
			Example: "  ticklane pending claim 1740103200000-0\n  ticklane pending claim --all",
		}, cli.Remedy{Apply: (*control.Admin).Claim, Noun: noun, Done: "Handed back %s."}),
		a.RemedyCommand(&cobra.Command{
			Use:     "bury ID... | --all",
			Short:   "Make dead letters of pending entries",
			Example: "  ticklane pending bury 1740103200000-0",
		}, cli.Remedy{Apply: (*control.Admin).Bury, Noun: noun, Done: "Moved %s to the dead letters."}),
	)
}

// A PendingRow is a pending entry as it is printed.
type PendingRow struct {
	ID          shard.ID `json:"id"`
	Consumer    string   `json:"consumer"`
	IdleSeconds float64  `json:"idle_seconds"`
	Deliveries  int      `json:"deliveries"`
}

var pendingColumns = []string{"id", "consumer", "idle_seconds", "deliveries"}

func newPendingRow(p control.PendingEntry) PendingRow {
	return PendingRow{p.ID, p.Consumer, report.Seconds(p.Idle), p.Deliveries}
}

// Row implements [report.Row].
func (p PendingRow) Row() []string {
	return []string{p.ID.String(), p.Consumer, report.Cell(p.IdleSeconds), report.Cell(p.Deliveries)}
}
