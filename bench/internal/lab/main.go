// Lab is behind the scripts bench/update-docs and bench/compare. It gives each
// run a private Redis and a process of its own, of a program that lies beside
// it. It runs in the root of the repository.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/ticklane/ticklane/bench"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) > 0 && args[0] == "update-docs":
		return updateDocs(ctx, args[1:])
	case len(args) > 0 && args[0] == "compare":
		return compare(ctx, args[1:])
	}
	return errors.New("run bench/update-docs or bench/compare")
}

// newDriver returns one with an empty report, and adds the flags that say how long it runs.
func newDriver(fs *flag.FlagSet, each, within time.Duration) (*bench.Driver, error) {
	release, err := lastRelease()
	if err != nil {
		return nil, err
	}
	report := &bench.Report{Config: bench.Defaults(), Release: release}
	report.Config.Ticks = math.MaxInt32
	report.Config.Trim = true
	start := time.Now()
	d := &bench.Driver{
		Report:   report,
		Runner:   inOwnProcess(&report.Environment),
		Progress: func(line string) { fmt.Fprintf(os.Stderr, "%4.0f s  %s\n", time.Since(start).Seconds(), line) },
	}
	fs.DurationVar(&report.Config.Time, "time", each, "the least that a flood or a drain takes")
	fs.IntVar(&report.Config.Runs, "runs", report.Config.Runs, "the most runs of a step")
	fs.DurationVar(&d.Within, "within", within, "no repeat begins that would end later than this")
	return d, nil
}

// lastRelease returns the commit that bench/build has built.
func lastRelease() (string, error) {
	text, err := os.ReadFile(".ci/releases")
	if err != nil {
		return "", err
	}
	commits := strings.Fields(string(text))
	if len(commits) == 0 {
		return "", errors.New(".ci/releases names no commit")
	}
	return commits[len(commits)-1], nil
}
