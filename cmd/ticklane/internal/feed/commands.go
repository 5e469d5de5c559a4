// Package feed has the commands that publish ticks, and the flags that say how to read them.
package feed

import (
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

// Commands returns them all, in the order of the help.
func Commands(a *cli.App) []*cobra.Command {
	return []*cobra.Command{
		newGenerateCommand(a),
		newReplayCommand(a),
	}
}
