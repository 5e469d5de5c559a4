// Driver is behind the scripts bench/update-docs and bench/compare. It gives
// each run a private Redis and a process of its own, of a program that lies beside it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/ticklane/ticklane/bench/internal/present"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.New("run bench/update-docs or bench/compare")
	if commands := map[string]func(context.Context, []string) error{"update-docs": updateDocs, "compare": compare}; len(os.Args) > 1 && commands[os.Args[1]] != nil {
		err = commands[os.Args[1]](ctx, os.Args[2:])
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func scheduleFlags(fs *flag.FlagSet, each, within time.Duration) *schedule {
	s := &schedule{measure: measure}
	fs.DurationVar(&s.time, "time", each, "the least that a run for a rate takes")
	fs.IntVar(&s.runs, "runs", 3, "the most runs of a step")
	fs.DurationVar(&s.within, "within", within, "no repeat begins that would end later than this")
	return s
}

func updateDocs(ctx context.Context, args []string) error {
	fs := flag.NewFlagSet("bench/update-docs", flag.ExitOnError)
	s := scheduleFlags(fs, 10*time.Second, 9*time.Minute+20*time.Second)
	path := fs.String("results", "bench/results.json", "the `file` of the raw results")
	docs := fs.String("docs", "docs", "the `folder` of performance.md")
	redraw := fs.Bool("redraw", false, "measure nothing")
	var only *regexp.Regexp
	fs.Func("only", "measure only the steps whose names match this `regexp`, and keep the other results", func(text string) (err error) {
		only, err = regexp.Compile(text)
		return err
	})
	if _ = fs.Parse(args); fs.NArg() > 0 { // it exits on an error
		return fmt.Errorf("%q is no flag: choose steps with -only", fs.Arg(0))
	}

	r, groups := newResults(s.time), plan
	if only != nil || *redraw {
		if err := r.load(*path); err != nil {
			return err
		}
		s.time = r.Time
	}
	if only != nil {
		if groups = matching(only); len(groups) == 0 {
			return fmt.Errorf("no step matches %s; %s has their names", only, *path)
		}
	}
	var failed error
	if !*redraw {
		failed = s.run(ctx, groups, r, func() error { return r.save(*path) })
	}
	if ctx.Err() != nil {
		return failed
	}
	return errors.Join(failed, r.writeDocs(*docs))
}

func compare(ctx context.Context, args []string) error {
	fs := flag.NewFlagSet("bench/compare [flags] ROW [rate | drain | TICKS-A-SECOND [256-shards | cluster]]", flag.ExitOnError)
	s := scheduleFlags(fs, 4*time.Second, 50*time.Second)
	_ = fs.Parse(args) // it exits on an error
	if fs.NArg() < 1 || fs.NArg() > 3 {
		return errors.New("usage: " + fs.Name())
	}
	this := step{row: fs.Arg(0), load: flood, variant: fs.Arg(2)}
	if fs.NArg() > 1 {
		this.load = fs.Arg(1)
	}
	if !isOwn(this.row) || this.variant == lingering {
		return fmt.Errorf("the release has nothing like %s", this)
	}
	r := newResults(s.time)
	if err := s.run(ctx, []group{{steps: both(this), repeat: true}}, r, func() error { return nil }); err != nil {
		return err
	}
	figures := []figure{rate, redisNanos}
	if this.pace() > 0 {
		figures = []figure{p50, p99, redisBusy}
	}
	fmt.Printf("%-18s %12s %12s %8s\n", this, "this build", "release", "ratio")
	for _, f := range figures {
		now, then := r.median(this, f), r.median(this.released(), f)
		fmt.Printf("%-18s %12s %12s %8s\n", f.name, present.Figure(now), present.Figure(then), present.Figure(now/then))
	}
	return nil
}
