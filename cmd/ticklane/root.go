package main

import (
	"github.com/spf13/cobra"
)

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := parent(&cobra.Command{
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
	a.addGlobalFlags(root)
	section(root, "Try it:", a.tryCommands()...)
	section(root, "Feed:", a.feedCommands()...)
	section(root, "Evaluate:", a.evaluateCommands()...)
	section(root, "Read results:", a.resultCommands()...)
	section(root, "Operate:", a.operationCommands()...)
	root.AddCommand(a.versionCommand())
	completeChoices(root)
	return root
}

func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
