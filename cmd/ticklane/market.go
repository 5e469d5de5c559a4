package main

import "github.com/spf13/cobra"

func (a *app) marketCommands() []*cobra.Command {
	return []*cobra.Command{
		a.generateCommand(), a.replayCommand(), a.evaluateCommand(),
		a.quotesCommand(), a.candlesCommand(), a.verifyCommand(),
	}
}
