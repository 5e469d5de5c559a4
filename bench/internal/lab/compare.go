package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"os"
	"strings"
	"time"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// compare has some rows take turns, and the last release after each of ticklane's.
func compare(ctx context.Context, args []string) error {
	fs := flag.NewFlagSet("bench/compare [flags] ROWS [flood | drain | TICKS-A-SECOND [SETTING=VALUE,...]]", flag.ExitOnError)
	d, err := newDriver(fs, 4*time.Second, 50*time.Second)
	if err != nil {
		return err
	}
	_ = fs.Parse(args) // it exits on an error
	if fs.NArg() < 1 || fs.NArg() > 3 {
		return errors.New("usage: " + fs.Name())
	}
	load := cmp.Or(bench.Load(fs.Arg(1)), bench.Flood)
	series := bench.Series{Repeat: true}
	for row := range strings.SplitSeq(fs.Arg(0), ",") {
		step := bench.Step{Row: row, Load: load, Variant: fs.Arg(2)}
		series.Steps = append(series.Steps, step)
		if rows.IsTicklane(row) {
			series.Steps = append(series.Steps, step.OfRelease())
		}
	}
	if err := d.Run(ctx, []bench.Series{series}); err != nil {
		return err
	}
	return d.Report.WriteText(os.Stdout)
}
