// Package operate has the commands that look after a topic and its groups.
package operate

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

// Commands returns them all, in the order of the help.
func Commands(a *cli.App) []*cobra.Command {
	return []*cobra.Command{
		newTopicsCommand(a),
		newStatusCommand(a),
		newInspectCommand(a),
		newDoctorCommand(a),
		deadCommand(a),
		pendingCommand(a),
		newStateCommand(a),
		pauseCommand(a),
		resumeCommand(a),
		newRewindCommand(a),
		newRetainCommand(a),
		newReshardCommand(a),
		newUpgradeCommand(a),
		newDeleteCommand(a),
	}
}
