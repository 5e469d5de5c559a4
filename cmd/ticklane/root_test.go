package main

import (
	"strings"
	"testing"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for queue := rootCommand(new(cli.App)).Commands(); len(queue) > 0; queue = queue[1:] {
		cmd := queue[0]
		queue = append(queue, cmd.Commands()...)
		if !cmd.HasSubCommands() && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}
