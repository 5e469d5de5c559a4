package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Parent makes cmd a command that only holds others.
func Parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.Args, cmd.SuggestionsMinimumDistance = cobra.ArbitraryArgs, 2
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		hint := ""
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			hint = fmt.Sprintf(": did you mean %s?", strings.Join(near, " or "))
		}
		return Usagef("unknown command %q%s", args[0], hint)
	}
	return cmd
}

// Many is an upper bound on arguments that leaves the limit to the system.
const Many = 1 << 30

// Takes accepts least to most arguments.
func Takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return Usagef("an argument is missing: %s", cmd.UseLine())
		case len(args) > most:
			return Usagef("unexpected argument %q: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
