package main

import (
	"github.com/spf13/cobra"
)

// operationCommands returns them in the order of the help.
func (a *app) operationCommands() []*cobra.Command {
	return []*cobra.Command{
		a.statusCommand(),
		a.doctorCommand(),
		a.deadCommand(),
		a.pendingCommand(),
		a.stateCommand(),
		a.pauseCommand(),
		a.resumeCommand(),
		a.rewindCommand(),
		a.retainCommand(),
		a.reshardCommand(),
		a.upgradeCommand(),
		a.deleteCommand(),
	}
}
