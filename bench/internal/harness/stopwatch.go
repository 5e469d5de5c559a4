package harness

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"
)

// shortestNap keeps a fast schedule from taking a core. It counts as latency.
const shortestNap = 100 * time.Microsecond

// A Place names a tick of a run. It may be any value that sorts as the ticks were published.
type Place struct{ Major, Minor uint64 }

// Latency is the time from when a tick was due until its commit, or its handler. Each figure is the median of its windows.
type Latency struct {
	P50  time.Duration `json:"p50_ns"`
	P99  time.Duration `json:"p99_ns"`
	P999 time.Duration `json:"p999_ns"`
}

// A stopwatch times every tick against a schedule that is fixed at the start.
// A row that falls behind is not given longer, so its stalls count in full.
type stopwatch struct {
	pace  int
	gap   float64 // between ticks, in nanoseconds
	start time.Time

	mu      sync.Mutex
	timings []timing
}

// A timing says when a tick was committed.
type timing struct {
	place Place
	after time.Duration // the start
}

func newStopwatch(pace, ticks int) *stopwatch {
	timings := make([]timing, ticks)
	clear(timings) // so that the pages are there before the run
	return &stopwatch{pace: pace, gap: float64(time.Second) / float64(pace), timings: timings[:0]}
}

func (w *stopwatch) due(tick int) time.Duration { return time.Duration(float64(tick) * w.gap) }

// awaitDue waits until a tick is due, and returns how many are by then.
func (w *stopwatch) awaitDue(tick int) int {
	early := w.due(tick) - time.Since(w.start)
	if early > 0 {
		time.Sleep(max(early, shortestNap))
	}
	return max(tick, int(float64(time.Since(w.start))/w.gap)) + 1
}

func (w *stopwatch) note(places iter.Seq[Place]) {
	after := time.Since(w.start)
	w.mu.Lock()
	defer w.mu.Unlock()
	for place := range places {
		w.timings = append(w.timings, timing{place, after})
	}
}

// latency leaves out the first fifth of the ticks, or half a second's, which open connections and load states.
// It describes the rest, and those of them that fire an alert.
func (w *stopwatch) latency(ticks int) (all, alerts Latency, err error) {
	slices.SortFunc(w.timings, func(a, b timing) int {
		return cmp.Or(cmp.Compare(a.place.Major, b.place.Major), cmp.Compare(a.place.Minor, b.place.Minor))
	})
	timings := slices.CompactFunc(w.timings, func(a, b timing) bool { return a.place == b.place })
	if len(timings) != ticks {
		return all, alerts, fmt.Errorf("%w: it names %d ticks of %d", ErrWrong, len(timings), ticks)
	}
	var waits, alertWaits []time.Duration
	first := min(ticks/5, w.pace/2)
	for i := first; i < ticks; i++ {
		waits = append(waits, timings[i].after-w.due(i))
	}
	for _, i := range alertTicks(ticks, w.pace) {
		if i >= first {
			alertWaits = append(alertWaits, waits[i-first])
		}
	}
	seconds := max(1, len(waits)/w.pace)
	return summarize(waits, seconds), summarize(alertWaits, seconds), nil
}

// summarize divides some waits into so many windows.
func summarize(waits []time.Duration, count int) Latency {
	if len(waits) < count {
		return Latency{}
	}
	windows := make([][]time.Duration, count)
	for i := range windows {
		windows[i] = waits[i*len(waits)/len(windows) : (i+1)*len(waits)/len(windows)]
		slices.Sort(windows[i])
	}
	median := func(perMille int) time.Duration {
		var each []time.Duration
		for _, window := range windows {
			each = append(each, quantile(window, perMille))
		}
		slices.Sort(each)
		return quantile(each, 500)
	}
	return Latency{median(500), median(990), median(999)}
}

func quantile(sorted []time.Duration, perMille int) time.Duration {
	return sorted[(len(sorted)*perMille+999)/1000-1]
}
