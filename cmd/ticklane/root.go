package main

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/evaluate"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/operate"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/try"
)

func rootCommand(a *cli.App) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := cli.Parent(&cobra.Command{
		Use:   "ticklane",
		Short: "Process market ticks in order per symbol, on Redis Streams",
		Long: `Ticklane publishes market ticks to Redis Streams and evaluates them in order per
symbol, in as many processes as you start.

Every flag is also a variable: --redis is TICKLANE_REDIS, --claim-after is
TICKLANE_CLAIM_AFTER. Results go to stdout, logs and progress to stderr. The exit
status is 0 when done, 1 on a failure and 2 on wrong usage.`,
		Example: `  ticklane demo                   # the whole story, with nothing installed

  ticklane generate --rate 1000   # publish a simulated market
  ticklane evaluate               # in other terminals, as often as you like
  ticklane quotes BBCA TLKM`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	})
	a.AddGlobalFlags(root)
	section(root, "Try it:", try.Commands(a)...)
	section(root, "Feed:", feed.Commands(a)...)
	section(root, "Evaluate:", evaluate.Commands(a)...)
	section(root, "Read results:", results.Commands(a)...)
	section(root, "Operate:", operate.Commands(a)...)
	root.AddCommand(versionCommand(a))
	flags.CompleteChoices(root)
	return root
}

func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
