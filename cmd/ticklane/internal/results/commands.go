// Package results has the commands that print, deliver, serve, store and check a group's results.
package results

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

// Commands returns them all, in the order of the help.
func Commands(a *cli.App) []*cobra.Command {
	return []*cobra.Command{
		newQuotesCommand(a),
		newCandlesCommand(a),
		newNotifyCommand(a),
		serveCommand(a),
		newTailCommand(a),
		newArchiveCommand(a),
		newVerifyCommand(a),
	}
}
