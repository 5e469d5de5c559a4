package operate

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/shard/control"
)

func deadCommand(a *cli.App) *cobra.Command {
	const noun = "dead letter"
	return cli.Parent(
		&cobra.Command{
			Use:   "dead",
			Short: "List, retry or drop dead letters",
			Long: `A dead letter is a record that the group gave up on, or a plain entry that could
not be read. These commands work on any topic, whatever its records hold.

The ordered groups of a topic share the letters of unreadable plain entries, so a retry of
one reaches them all. A bad row of an entry has an ID of its own.`,
		},
		cli.ListCommand(a, &cobra.Command{
			Use:     "list",
			Short:   "Show each dead letter with its reason",
			Long:    "Show each dead letter with its reason. One that is held keeps its key's later records waiting.",
			Example: "  ticklane dead list\n  ticklane dead list --format json | jq -r .reason | sort | uniq -c",
		}, cli.OfGroup(a, (*control.Admin).Dead), content.DeadColumns, content.NewDeadRecordRow),
		a.RemedyCommand(&cobra.Command{
			Use:   "retry ID... | --all",
			Short: "Give dead letters a fresh set of attempts",
			Long: `Give dead letters a fresh set of attempts, which a running member takes up. A plain
entry is read with the topic's present --fields and --where. Unless the letter was
held, its key has gone on, so it is handled out of order.`,
			Example: "  ticklane dead retry 1740103200000-0\n  ticklane dead retry --all",
		}, cli.Remedy{Apply: (*control.Admin).RetryDead, Noun: noun, Done: "Queued %s for the group's members."}),
		a.RemedyCommand(&cobra.Command{
			Use:   "drop ID... | --all",
			Short: "Delete dead letters, and let any key that they hold go on",
			Long: `Delete dead letters. The key of a held one goes on once a member of the group has
heard of it, which takes a running one about a second.`,
			Example: "  ticklane dead drop 1740103200000-0\n  ticklane dead drop --all --yes",
		}, cli.Remedy{Apply: (*control.Admin).DropDead, Noun: noun, Done: "Dropped %s.", Warning: "Delete every dead letter of the group, for good?"}),
	)
}
