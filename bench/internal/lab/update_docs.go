package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/ticklane/ticklane/bench"
)

// updateDocs measures the plan, or a part of it, and rewrites the page.
func updateDocs(ctx context.Context, args []string) error {
	fs := flag.NewFlagSet("bench/update-docs", flag.ExitOnError)
	d, err := newDriver(fs, 10*time.Second, 9*time.Minute+20*time.Second)
	if err != nil {
		return err
	}
	results := fs.String("results", "bench/results.json", "the `file` of the raw results")
	page := fs.String("page", "docs/performance.md", "the `file` whose tables are rewritten")
	rewrite := fs.Bool("rewrite", false, "measure nothing")
	only := fs.String("only", "", "measure only the steps whose names match this `regexp`, and keep the other results")
	_ = fs.Parse(args) // it exits on an error
	if fs.NArg() > 0 {
		return fmt.Errorf("%q is no flag: choose steps with -only", fs.Arg(0))
	}

	if *rewrite {
		saved, err := readResults(*results)
		if err != nil {
			return err
		}
		return rewritePage(*page, saved)
	}
	names, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	chosen := matching(names)
	if len(chosen) == 0 {
		return fmt.Errorf("no step matches %s; they have names such as %s", names, plan[0].Steps[0])
	}
	if *only != "" {
		if err := resume(d.Report, *results); err != nil {
			return err
		}
	}

	// The results are saved after each run, so that an interruption loses only that one.
	var errSave error
	tell := d.Progress
	d.Progress = func(line string) {
		tell(line)
		errSave = writeResults(*results, d.Report)
	}
	d.KeepGoing = true
	failures := d.Run(ctx, chosen)
	if ctx.Err() != nil {
		return failures
	}
	return errors.Join(failures, errSave, rewritePage(*page, d.Report))
}

// resume gives a new report the saved results, and the time of their runs.
func resume(r *bench.Report, path string) error {
	saved, err := readResults(path)
	if err != nil {
		return err
	}
	if saved.Release != r.Release {
		return fmt.Errorf("%s is beside release %.7s, and the last is %.7s: measure all steps, without -only",
			path, saved.Release, r.Release)
	}
	r.Results, r.Environment, r.Config.Time = saved.Results, saved.Environment, saved.Config.Time
	return nil
}

func readResults(path string) (*bench.Report, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r bench.Report
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return &r, nil
}

func writeResults(path string, r *bench.Report) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}
