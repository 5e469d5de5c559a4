package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.switchCommand(true, "Paused", &cobra.Command{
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

func (a *app) resumeCommand() *cobra.Command {
	return a.switchCommand(false, "Resumed", &cobra.Command{
		Use:     "resume",
		Short:   "Let a paused group, or the topic's publishers, go on",
		Example: "  ticklane resume\n  ticklane resume --publishers",
	})
}

// switchCommand makes cmd set or end a pause.
func (a *app) switchCommand(paused bool, done string, cmd *cobra.Command) *cobra.Command {
	publishers := cmd.Flags().Bool("publishers", false, "the topic's publishers, in place of the group")
	cmd.Args = takes(0, 0)
	cmd.RunE = a.onTopic(func(ctx context.Context, topic existing, _ []string) (err error) {
		what := "group " + a.group
		if *publishers {
			what, err = "the publishers", topic.admin.PausePublishers(ctx, paused)
		} else {
			err = topic.admin.PauseGroup(ctx, a.group, paused)
		}
		if err == nil {
			a.say("%s %s of topic %s.", done, what, a.topic)
		}
		return err
	})
	return cmd
}
