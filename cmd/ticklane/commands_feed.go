package main

import (
	"github.com/spf13/cobra"
)

// feedCommands returns them in the order of the help.
func (a *app) feedCommands() []*cobra.Command {
	return []*cobra.Command{
		a.generateCommand(),
		a.replayCommand(),
	}
}
