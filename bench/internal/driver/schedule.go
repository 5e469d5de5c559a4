package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/ticklane/ticklane/bench/internal/job"
	"github.com/ticklane/ticklane/bench/internal/present"
)

// A schedule says for how long and how often steps are run.
type schedule struct {
	time, within time.Duration
	runs         int
	measure      func(context.Context, step, time.Duration) (job.Outcome, error)
}

// run replaces the results of the groups' steps, and saves them after each run. Every
// group runs once, and then again while there is time. A failure stops no other step.
func (s *schedule) run(ctx context.Context, groups []group, r *results, save func() error) (failed error) {
	start, took := time.Now(), make([]time.Duration, len(groups))
	for run := range s.runs {
		for i, g := range groups {
			if run > 0 && (!g.repeat || time.Since(start)+took[i] > s.within) {
				continue
			}
			began := time.Now()
			for _, step := range g.steps {
				outcome, err := s.measure(ctx, step, s.time)
				if ctx.Err() != nil {
					return errors.Join(failed, ctx.Err())
				} else if run == 0 {
					delete(r.Samples, step.String())
				}
				summary := "failed"
				if err == nil {
					r.add(step, outcome)
					summary = summarize(step, outcome)
				} else {
					failed, groups[i].repeat = errors.Join(failed, fmt.Errorf("%s: %w", step, err)), false
				}
				fmt.Fprintf(os.Stderr, "%4.0f s  %-33s %s\n", time.Since(start).Seconds(), step, summary)
				if err := save(); err != nil {
					return errors.Join(failed, err)
				}
			}
			took[i] = time.Since(began)
		}
	}
	return failed
}

func summarize(s step, o job.Outcome) string {
	show := func(f figure) string { return present.Figure(f.of(o.Sample)) }
	if s.pace() > 0 {
		return fmt.Sprintf("p50 %s ms, p99 %s ms, Redis %s %% busy", show(p50), show(p99), show(redisBusy))
	}
	return fmt.Sprintf("%s ticks a second for %.1f s", show(rate), o.Elapsed.Seconds())
}

// measure runs a step once.
func measure(ctx context.Context, s step, least time.Duration) (o job.Outcome, err error) {
	j, err := s.job(least)
	if err != nil {
		return o, err
	}
	self, err := os.Executable()
	if err != nil {
		return o, err
	}
	var private servers
	defer func() { err = errors.Join(err, private.close()) }()
	if s.variant == three {
		err = private.startCluster(ctx, 3)
	} else {
		err = private.start(ctx)
	}
	if err != nil {
		return o, err
	}
	j.Redis = private.addrs()
	input, _ := json.Marshal(j) // it always encodes

	program := []string{"worker"}
	if s.release {
		program = []string{"worker-release"}
	} else if !isOwn(s.row) {
		program = []string{"peers", "-job"}
	}
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(self), program[0]), program[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it deletes its files
	output, err := cmd.Output()
	if err != nil {
		return o, err
	}
	err = json.Unmarshal(output, &o)
	return o, err
}
