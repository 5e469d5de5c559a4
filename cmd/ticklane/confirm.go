package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

func yesFlag(fs *pflag.FlagSet, dst *bool) { fs.BoolVar(dst, "yes", false, "do not ask first") }

// confirm returns nil if --yes was given, or the user at the terminal agrees.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if !isTerminal(a.stdin) {
		return usagef("%s There is no terminal to ask on: add --yes", question)
	}
	fmt.Fprint(a.stderr, report.Text(question), " [y/N] ")
	answer := bufio.NewScanner(interruptible{ctx, a.stdin})
	answer.Scan()
	if word := strings.ToLower(strings.TrimSpace(answer.Text())); word != "y" && word != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}
