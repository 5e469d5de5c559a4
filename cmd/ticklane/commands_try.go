package main

import (
	"github.com/spf13/cobra"
)

// tryCommands returns them in the order of the help.
func (a *app) tryCommands() []*cobra.Command {
	return []*cobra.Command{
		a.demoCommand(),
		a.benchCommand(),
	}
}
