package main

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// surfaceFile lists what users' scripts, clients and dashboards can depend on, one fact a line.
const surfaceFile = "testdata/surface.txt"

var update = flag.Bool("update", false, "add what is new to "+surfaceFile)

func TestSurfaceOnlyGrows(t *testing.T) {
	r := newRig(t, redistest.Addr(t))
	text, err := os.ReadFile(surfaceFile)
	r.must(err)
	listed := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' })
	present := slices.Concat(commandSurface(t, rootCommand(new(cli.App))), r.httpSurface())

	if gone := without(listed, present); len(gone) > 0 {
		t.Errorf("users depend on these lines of %s, so bring back what they name:\n%s", surfaceFile, strings.Join(gone, "\n"))
	}
	switch added := without(present, listed); {
	case *update:
		r.must(os.WriteFile(surfaceFile, []byte(strings.Join(distinct(append(listed, added...)), "\n")+"\n"), 0o644))
	case len(added) > 0:
		t.Errorf("these are not in %s:\n%s\nTo promise them, run with -update: go test ./cmd/ticklane -run %s -update",
			surfaceFile, strings.Join(added, "\n"), t.Name())
	}
}

func distinct(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

func without(lines, others []string) []string {
	return slices.DeleteFunc(distinct(lines), func(line string) bool { return slices.Contains(others, line) })
}
