package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
)

// A Series has steps that are compared with each other. They run one right
// after another, so that a spell of noise hits them alike.
type Series struct {
	Steps []Step
	// Repeat has them take turns for [Config.Runs] runs, in place of one.
	Repeat bool
}

// A Runner runs a step's job once.
type Runner func(context.Context, Step, job.Job) (harness.Sample, error)

// A Driver runs plans, with the settings of its report.
type Driver struct {
	Report *Report
	Runner Runner
	// Within, unless it is 0, lets no repeat begin that would end later than this after the start.
	Within time.Duration
	// KeepGoing lets the other steps run after one has failed.
	KeepGoing bool
	// Progress, if set, is given a line about each run, once the report has it.
	Progress func(line string)
}

// Run replaces the report's results of the plan's steps. Every series runs once before any is repeated.
func (d *Driver) Run(ctx context.Context, plan []Series) error {
	var failures error
	plan = slices.Clone(plan)
	start := time.Now()
	took := make([]time.Duration, len(plan))
	for run := range d.Report.Config.Runs {
		for i, series := range plan {
			tooLate := d.Within > 0 && time.Since(start)+took[i] > d.Within
			if run > 0 && (!series.Repeat || tooLate) {
				continue
			}
			began := time.Now()
			for _, step := range series.Steps {
				err := d.runOnce(ctx, step, run)
				if err == nil {
					continue
				}
				failures = errors.Join(failures, fmt.Errorf("%s: %w", step, err))
				if !d.KeepGoing || ctx.Err() != nil {
					return failures
				}
				plan[i].Repeat = false
			}
			took[i] = time.Since(began)
		}
	}
	return failures
}

// runOnce leaves the report as it was if it is interrupted. A step whose first run fails has no figures.
func (d *Driver) runOnce(ctx context.Context, step Step, run int) error {
	j, err := step.job(d.Report.Config)
	if err != nil {
		return err
	}
	result := Result{Step: step}
	if run > 0 {
		result = d.Report.find(step)
		j.EarlierTicks = result.Runs[len(result.Runs)-1].Ticks
	}
	sample, err := d.Runner(ctx, step, j)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	summary := "failed"
	if err == nil {
		result.Runs = append(result.Runs, sample)
		summary = summarize(sample)
	}
	d.Report.put(result)
	if d.Progress != nil {
		d.Progress(fmt.Sprintf("%s, run %d: %s", step, run+1, summary))
	}
	return err
}

func summarize(s harness.Sample) string {
	switch {
	case s.Latency.P50 > 0:
		return fmt.Sprintf("to an alert p50 %s ms, p99 %s ms; Redis %s %% busy", spell(alertP50.of(s)), spell(alertP99.of(s)), spell(redisBusy.of(s)))
	case s.Rate > 0:
		return fmt.Sprintf("%s ticks a second for %.1f s", spell(s.Rate), s.Elapsed.Seconds())
	}
	return commas(s.Ticks) + " ticks"
}
