package operate

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

func pauseCommand(a *cli.App) *cobra.Command {
	return switchCommand(a, true, "Paused", &cobra.Command{
		Use:   "pause",
		Short: "Make a group, or the topic's publishers, wait",
		Long: `Make the group's members finish their running calls and start no more. They notice
within a second, and stay members. The pause is kept in Redis, so it also holds for
processes that start later, until resume.

With --publishers, ticklane's publishers wait instead. Other clients can still XADD
to the plain stream, and the router goes on moving those entries.`,
		Example: "  ticklane pause\n  ticklane pause --publishers",
	})
}

func resumeCommand(a *cli.App) *cobra.Command {
	return switchCommand(a, false, "Resumed", &cobra.Command{
		Use:     "resume",
		Short:   "Let a paused group, or the topic's publishers, go on",
		Example: "  ticklane resume\n  ticklane resume --publishers",
	})
}

// switchCommand makes cmd set or end a pause.
func switchCommand(a *cli.App, paused bool, done string, cmd *cobra.Command) *cobra.Command {
	publishers := cmd.Flags().Bool("publishers", false, "the topic's publishers, in place of the group")
	cmd.Args = cli.Takes(0, 0)
	cmd.RunE = a.OnTopic(func(ctx context.Context, topic cli.Existing, _ []string) (err error) {
		what := "group " + a.Group
		if *publishers {
			what, err = "the publishers", topic.Admin.PausePublishers(ctx, paused)
		} else {
			err = topic.Admin.PauseGroup(ctx, a.Group, paused)
		}
		if err == nil {
			a.Say("%s %s of topic %s.", done, what, a.Topic)
		}
		return err
	})
	return cmd
}
