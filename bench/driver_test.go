package bench

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
)

var (
	floodStep = Step{Row: "frames", Load: Flood}
	drainStep = Step{Row: "frames", Load: Drain}
	testPlan  = []Series{{Steps: []Step{floodStep, floodStep.OfRelease()}, Repeat: true}, {Steps: []Step{drainStep}}}
)

// drive runs testPlan on a made-up clock. Each run takes 10 s, and ends as outcome says. It returns their order.
func drive(t *testing.T, d Driver, outcome func(Step) error) (order []Step, err error) {
	d.Report.Config = Defaults()
	d.Runner = func(_ context.Context, step Step, _ job.Job) (harness.Sample, error) {
		time.Sleep(10 * time.Second)
		order = append(order, step)
		return harness.Sample{Ticks: 1}, outcome(step)
	}
	synctest.Test(t, func(t *testing.T) { err = d.Run(t.Context(), testPlan) })
	return order, err
}

func wantRuns(t *testing.T, r *Report, want map[Step]int) {
	t.Helper()
	for step, runs := range want {
		if got := len(r.find(step).Runs); got != runs {
			t.Errorf("%s has %d runs, want %d", step, got, runs)
		}
	}
}

func TestRepeatsAlternateWithinTheTimeAndReplaceOldResults(t *testing.T) {
	kept := Step{Row: "kept"}
	r := &Report{Results: []Result{{floodStep, make([]harness.Sample, 7)}, {kept, make([]harness.Sample, 1)}}}
	// Three steps run once, in 30 s, and two of them again by 50 s. A third time would end at 70 s.
	order, err := drive(t, Driver{Report: r, Within: 65 * time.Second}, func(Step) error { return nil })
	want := []Step{floodStep, floodStep.OfRelease(), drainStep, floodStep, floodStep.OfRelease()}
	if err != nil || !slices.Equal(order, want) {
		t.Errorf("ran %v (%v), want %v", order, err, want)
	}
	wantRuns(t, r, map[Step]int{floodStep: 2, floodStep.OfRelease(): 2, drainStep: 1, kept: 1})
}

func TestAFailedStepHasNoFigure(t *testing.T) {
	failFlood := func(step Step) error {
		if step == floodStep {
			return harness.ErrWrong
		}
		return nil
	}
	for keepGoing, others := range map[bool]int{true: 1, false: 0} {
		r := &Report{Results: []Result{{floodStep, make([]harness.Sample, 1)}}}
		_, err := drive(t, Driver{Report: r, KeepGoing: keepGoing}, failFlood)
		if !errors.Is(err, harness.ErrWrong) {
			t.Errorf("got %v, want ErrWrong", err)
		}
		wantRuns(t, r, map[Step]int{floodStep: 0, floodStep.OfRelease(): others, drainStep: others})
	}
}

func TestAVariantChangesOnlyItsSettings(t *testing.T) {
	j, err := Step{Row: "frames", Load: Low, Variant: "shards=256,linger=20ms,masters=3"}.job(Defaults())
	want := harness.Setting{Symbols: 1000, Shards: 256, Members: 4, Linger: 20 * time.Millisecond}
	if err != nil || j.Setting != want || j.Masters != 3 || j.Load.Pace != 5000 {
		t.Errorf("got %+v, %v", j, err)
	}
}

func TestAWrongStepIsRefused(t *testing.T) {
	for step, want := range map[Step]string{
		{Load: "fast"}:                       `not "fast"`,
		{Load: "-5"}:                         `not "-5"`,
		{Load: Flood, Variant: "colour=red"}: `no setting "colour"`,
		{Load: Flood, Variant: "shards=x"}:   `set shards to "x"`,
		{Load: Flood, Variant: "members=0"}:  "above 0",
	} {
		_, err := step.job(Defaults())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}
