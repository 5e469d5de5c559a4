package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) marketCommands() []*cobra.Command {
	return []*cobra.Command{
		a.generateCommand(), a.replayCommand(), a.evaluateCommand(),
		a.quotesCommand(), a.candlesCommand(), a.alertCommand(), a.notifyCommand(), a.verifyCommand(),
	}
}

// untilStopped returns the error of work that has no end but a signal.
func untilStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
