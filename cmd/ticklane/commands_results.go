package main

import (
	"github.com/spf13/cobra"
)

// resultCommands returns them in the order of the help.
func (a *app) resultCommands() []*cobra.Command {
	return []*cobra.Command{
		a.quotesCommand(),
		a.candlesCommand(),
		a.notifyCommand(),
		a.serveCommand(),
		a.tailCommand(),
		a.archiveCommand(),
		a.verifyCommand(),
	}
}
