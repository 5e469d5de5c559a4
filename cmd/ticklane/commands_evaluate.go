package main

import (
	"github.com/spf13/cobra"
)

// evaluateCommands returns them in the order of the help.
func (a *app) evaluateCommands() []*cobra.Command {
	return []*cobra.Command{
		a.evaluateCommand(),
		a.runCommand(),
		a.alertCommand(),
	}
}
