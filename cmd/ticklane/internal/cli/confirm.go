package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

// YesFlag adds --yes, for [App.Confirm].
func YesFlag(fs *pflag.FlagSet, dst *bool) { fs.BoolVar(dst, "yes", false, "do not ask first") }

// Confirm returns nil if --yes was given, or the user at the terminal agrees.
func (a *App) Confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if !IsTerminal(a.Stdin) {
		return Usagef("%s There is no terminal to ask on: add --yes", question)
	}
	fmt.Fprint(a.Stderr, report.Text(question), " [y/N] ")
	answer := bufio.NewScanner(a.Input(ctx))
	answer.Scan()
	if word := strings.ToLower(strings.TrimSpace(answer.Text())); word != "y" && word != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}
