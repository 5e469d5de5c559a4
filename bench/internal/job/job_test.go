package job

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

// madeUp is a row of this rate. It notes each load that it is given, and the time that all would take.
type madeUp struct {
	rate  float64
	loads []harness.Load
	spent time.Duration
}

func (m *madeUp) run(load harness.Load) (harness.Sample, error) {
	const joining = 100 * time.Millisecond
	elapsed := joining + time.Duration(float64(load.Ticks)/m.rate*float64(time.Second))
	m.loads = append(m.loads, load)
	m.spent += elapsed
	return harness.Sample{Ticks: load.Ticks, Elapsed: elapsed}, nil
}

func TestADrainTakesItsTimeAfterShortPilots(t *testing.T) {
	for _, rate := range []float64{20_000, 200_000, 500_000, 2e6, 10e6} {
		row := madeUp{rate: rate}
		j := Job{Load: harness.Load{Ticks: math.MaxInt32, Time: 10 * time.Second, Backlog: true}}
		s, err := j.measure(row.run)
		if err != nil || s.Elapsed < 10*time.Second || row.spent > 16*time.Second {
			t.Errorf("at %g a second the last drain took %v, and all %v (%v)", rate, s.Elapsed, row.spent, err)
		}
	}
}

func TestTheLoadsOfAJob(t *testing.T) {
	type loads = []harness.Load
	const most, long = 1_000_000, 10 * time.Second
	warmUp := harness.Load{Ticks: 5000, Backlog: true}
	flood := harness.Load{Ticks: most, Time: long}
	drain := harness.Load{Ticks: most, Time: long, Backlog: true}
	for name, c := range map[string]struct {
		job  Job
		want loads
	}{
		"a flood":        {Job{Load: flood}, loads{warmUp, flood}},
		"a slow handler": {Job{Load: flood, Setting: harness.Setting{Delay: 1}}, loads{{Ticks: 50, Backlog: true}, flood}},
		"a steady load": {
			Job{Load: harness.Load{Ticks: most, Time: long, Pace: 5000}},
			loads{warmUp, {Ticks: 27_500, Pace: 5000}},
		},
		"a steady load above the most ticks": {
			Job{Load: harness.Load{Ticks: most, Time: long, Pace: 1e6}, Warm: true},
			loads{{Ticks: most, Pace: 1e6}},
		},
		"a repeated drain above the most ticks": {
			Job{Load: drain, Warm: true, EarlierTicks: 2 * most},
			loads{{Ticks: most, Backlog: true}},
		},
	} {
		row := madeUp{rate: 1e6}
		_, err := c.job.measure(row.run)
		if err != nil || !reflect.DeepEqual(row.loads, c.want) {
			t.Errorf("%s: got %+v (%v), want %+v", name, row.loads, err, c.want)
		}
	}
}
