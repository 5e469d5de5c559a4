// Package try has the commands that show ticklane at work, on a Redis of their own if need be.
package try

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

// Commands returns them all, in the order of the help.
func Commands(a *cli.App) []*cobra.Command {
	return []*cobra.Command{
		newDemoCommand(a),
		newBenchCommand(a),
	}
}
