package bench

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

// A figure is one number of a run. A speed or a cost that was not measured is 0.
type figure struct {
	// column names it in CSV, and heading in a table.
	column, heading string
	of              func(sample) float64
}

type sample = harness.Sample

var (
	ticks      = figure{"ticks", "Ticks", func(s sample) float64 { return float64(s.Ticks) }}
	outOfOrder = figure{"out_of_order", "Out of order", func(s sample) float64 { return float64(s.OutOfOrder) }}
	symbols    = figure{"symbols", "Symbols", func(s sample) float64 { return float64(s.Symbols) }}
	wrong      = figure{"wrong_symbols", "Wrong symbols", func(s sample) float64 { return float64(s.Wrong) }}

	rate = figure{"ticks_per_second", "Ticks a second", func(s sample) float64 { return s.Rate }}
	p50  = figure{"p50_ms", "p50, ms", func(s sample) float64 { return milliseconds(s.Latency.P50) }}
	p99  = figure{"p99_ms", "p99, ms", func(s sample) float64 { return milliseconds(s.Latency.P99) }}
	p999 = figure{"p999_ms", "p99.9, ms", func(s sample) float64 { return milliseconds(s.Latency.P999) }}

	handlerP99 = figure{"handler_p99_ms", "Handler, p99", func(s sample) float64 { return milliseconds(s.ToHandler.P99) }}
	alertP50   = figure{"alert_p50_ms", "Alert, p50", func(s sample) float64 { return milliseconds(s.ToAlert.P50) }}
	alertP99   = figure{"alert_p99_ms", "Alert, p99", func(s sample) float64 { return milliseconds(s.ToAlert.P99) }}

	redisBusy    = figure{"redis_busy_percent", "Redis busy, %", func(s sample) float64 { return 100 * ratio(s.Redis.CPU, s.Elapsed) }}
	redisNanos   = figure{"redis_cpu_ns", "Redis CPU, ns", func(s sample) float64 { return perTick(s, s.Redis.CPU) }}
	bytesWaiting = figure{"redis_bytes_waiting", "Bytes waiting", func(s sample) float64 { return perTick(s, s.Redis.Waiting) }}
	bytesKept    = figure{"redis_bytes_kept", "Bytes with results", func(s sample) float64 { return perTick(s, s.Redis.Kept) }}
	allocations  = figure{"allocations", "Allocations", func(s sample) float64 { return perTick(s, s.Allocations) }}
)

// masterNanos is the CPU time for a tick of the busiest master, for 0, or of one after it.
func masterNanos(master int) figure {
	return figure{of: func(s sample) float64 { return perTick(s, s.Redis.MasterCPU[master]) }}
}

func milliseconds(d time.Duration) float64 { return 1000 * d.Seconds() }

// perTick is never negative, though other clients can free more memory than a run takes.
func perTick[N ~int64 | ~uint64](s sample, total N) float64 {
	return max(0, float64(total)/float64(s.Ticks))
}

// ratio is 0 if either side was not measured.
func ratio[N ~int64 | ~float64](of, to N) float64 {
	if to == 0 {
		return 0
	}
	return float64(of) / float64(to)
}

// spread returns the least, the median and the most of the runs, or zeros if there are none.
func (r Result) spread(f figure) (least, median, most float64) {
	n := len(r.Runs)
	if n == 0 {
		return 0, 0, 0
	}
	values := make([]float64, n)
	for i, s := range r.Runs {
		values[i] = f.of(s)
	}
	slices.Sort(values)
	return values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]
}

func (r Result) median(f figure) float64 {
	_, median, _ := r.spread(f)
	return median
}

var (
	counts   = []figure{ticks, outOfOrder, symbols, wrong}
	measures = []figure{rate, p50, p99, p999, redisBusy, redisNanos, bytesWaiting, bytesKept, allocations, handlerP99, alertP50, alertP99}
)

// Columns returns the names of the cells of [Result.Cells].
func Columns() []string {
	columns := []string{"row", "load", "variant", "runs"}
	for _, f := range slices.Concat(counts, measures) {
		columns = append(columns, f.column)
	}
	return columns
}

// Cells returns a result's medians for a line of CSV, with "" for what was not measured.
func (r Result) Cells() []string {
	cells := []string{r.Row, string(r.Load), r.Variant, strconv.Itoa(len(r.Runs))}
	for _, f := range counts {
		cells = append(cells, strconv.Itoa(r.count(f)))
	}
	for _, f := range measures {
		cell := ""
		if median := r.median(f); median > 0 {
			cell = strconv.FormatFloat(median, 'f', -1, 32)
		}
		cells = append(cells, cell)
	}
	return cells
}

// count rounds a median up, so that half a fault still shows.
func (r Result) count(f figure) int { return int(math.Ceil(r.median(f))) }
