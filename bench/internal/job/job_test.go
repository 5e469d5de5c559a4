package job

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

func TestADrainTakesItsTimeAfterShortPilots(t *testing.T) {
	for _, rate := range []float64{20_000, 500_000, 10e6} {
		var spent time.Duration
		run := func(load harness.Load) (harness.Sample, error) {
			const joining = 100 * time.Millisecond
			s := harness.Sample{Ticks: load.Ticks, Elapsed: joining + time.Duration(float64(load.Ticks)/rate*float64(time.Second))}
			spent += s.Elapsed
			return s, nil
		}
		first, _ := run(harness.Load{Ticks: warmUp})
		s, err := Job{Time: 10 * time.Second}.drain(first, run)
		if err != nil || s.Elapsed < 10*time.Second || spent > 16*time.Second {
			t.Errorf("at %g a second the last drain took %v, and all %v (%v)", rate, s.Elapsed, spent, err)
		}
	}
}
