package operate

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
)

type inspectCommand struct {
	*cli.App
	format  report.Format
	records int
}

func newInspectCommand(a *cli.App) *cobra.Command {
	c := &inspectCommand{App: a}
	cmd := &cobra.Command{
		Use:   "inspect KEY",
		Short: "Show all that a group has of one key",
		Long: `Show a key's shard and its owner, its state and timers, the records that wait and the error
that holds them, its dead letters and its last records. It changes nothing.

It lists the first 100 waiting records and dead letters. The last records are looked for in the
latest 64 MiB of the key's shard, or for a competing group in the latest 1,000 plain entries.
The exit status is 1 if nothing is found.`,
		Example: `  ticklane inspect order-7 --topic orders --group billing
  ticklane inspect BBCA --records 100 --format json`,
		Args: cli.Takes(1, 1),
		RunE: a.OnTopic(c.run),
	}
	cmd.Flags().Var(flags.Parsed(&c.records, "10", flags.Between(1, 1000)), "records", "show the last `N` records")
	cmd.Flags().Var(flags.Choice(&c.format, report.Table, report.JSON), "format", "`FORMAT` of the result: table or json")
	return cmd
}

func (c *inspectCommand) run(ctx context.Context, topic cli.Existing, args []string) error {
	view, err := content.ReadKey(ctx, topic.Topic, topic.Admin, c.Group, control.KeyQuery{Key: args[0], Latest: c.records})
	switch {
	case err != nil:
		return err
	case c.format == report.JSON:
		err = report.WriteJSON(c.Stdout, view)
	default:
		err = view.Write(c.Stdout)
	}
	if err == nil && view.State == nil && len(view.Timers)+len(view.Waiting)+len(view.Dead)+len(view.Records) == 0 {
		return fmt.Errorf("group %q has nothing of key %q", c.Group, args[0])
	}
	return err
}
