package results

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

// orSymbol makes a subcommand without arguments stand for the symbol that has its name.
// Some of its flags are only for that, and are hidden.
func orSymbol(sub *cobra.Command, asSymbol func(context.Context, cli.Existing, []string) error, a *cli.App, hidden ...string) *cobra.Command {
	for _, name := range hidden {
		sub.Flag(name).Hidden = true
	}
	run := sub.RunE
	sub.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return a.OnTopic(asSymbol)(cmd, []string{cmd.Name()})
		}
		return run(cmd, args)
	}
	return sub
}
