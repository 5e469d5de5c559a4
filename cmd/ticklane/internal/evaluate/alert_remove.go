package evaluate

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker/live"
)

type alertRemoveCommand struct {
	*cli.App
	owner string
	all   bool
}

func newAlertRemoveCommand(a *cli.App) *cobra.Command {
	c := &alertRemoveCommand{App: a}
	cmd := &cobra.Command{
		Use:   "remove SYMBOL ID... | SYMBOL --all | --owner USER [SYMBOL]",
		Short: "Remove some rules, all of a symbol, or all of an owner",
		Long: `Remove rules. They still fire on the ticks that are stored already. An ID that the
symbol does not have by then is passed over.`,
		Example: `  ticklane alert remove BBCA take-profit
  ticklane alert remove BBCA --all      # after a split
  ticklane alert remove --owner ana`,
		Args: c.checkArgs,
		RunE: a.OnTopic(func(ctx context.Context, topic cli.Existing, args []string) error {
			editor := live.NewEditor(topic.Topic, a.Group)
			return cmp.Or(c.remove(ctx, editor, args), editor.Close(ctx))
		}),
	}
	fs := cmd.Flags()
	ownerFlag(fs, &c.owner, "remove every rule of this `USER`")
	fs.BoolVar(&c.all, "all", false, "remove every rule of the symbol")
	flags.IgnoreVariable(fs, "all")
	cli.ReplicasFlag(fs, &a.WaitReplicas)
	return cmd
}

func (c *alertRemoveCommand) checkArgs(cmd *cobra.Command, args []string) error {
	switch {
	case c.owner != "":
		return cli.Takes(0, 1)(cmd, args)
	case c.all:
		return cli.Takes(1, 1)(cmd, args)
	}
	return cli.Takes(2, cli.Many)(cmd, args)
}

func (c *alertRemoveCommand) remove(ctx context.Context, editor *live.Editor, args []string) (err error) {
	what, complete := "", true
	switch {
	case c.owner != "":
		var n int
		n, complete, err = editor.DeleteOwned(ctx, c.owner, args...)
		what = report.Of(n, "rule") + " of " + c.owner
	case c.all:
		what, err = "every rule of "+args[0], editor.DeleteAll(ctx, args[0])
	default:
		what, err = report.Of(len(args)-1, "rule")+" of "+args[0], editor.Delete(ctx, args[0], args[1:]...)
	}
	if err != nil {
		return err
	}
	c.Say("Sent the removal of %s to group %s.", what, c.Group)
	if !complete {
		return errors.New("the group is behind and stands still, so any rule that it has yet to take in stays: run this again once it has caught up")
	}
	return nil
}
