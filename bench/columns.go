package bench

import (
	"fmt"
	"strconv"
)

// Columns returns the names of the cells of [Result.Row].
func Columns() []string {
	columns := []string{
		"row", "sweep", "point", "ticks", "symbols", "out_of_order", "wrong_symbols",
		"ticks_per_second", "min", "max", "drain_ticks_per_second", "drain_min", "drain_max",
		"redis_cpu_ns", "redis_bytes_waiting", "redis_bytes_kept", "allocations",
	}
	for _, rate := range latencyRates {
		for _, percentile := range []string{"p50", "p99", "p999"} {
			columns = append(columns, fmt.Sprintf("%s_ms_at_%d", percentile, rate))
		}
	}
	return columns
}

// Row returns a result as one line of cells, with "" for what was not measured.
func (r Result) Row() []string {
	figures := []float64{
		r.Rate.Median, r.Rate.Min, r.Rate.Max, r.Drain.Median, r.Drain.Min, r.Drain.Max,
		r.RedisNanos, r.BytesWaiting, r.BytesKept, r.Allocations,
	}
	latencies := make([]Latency, len(latencyRates))
	copy(latencies, r.Latencies) // a row that is too slow for one rate is for the next too
	for _, l := range latencies {
		figures = append(figures, l.P50, l.P99, l.P999)
	}

	cells := []string{r.Name, r.Sweep, r.Point, strconv.Itoa(r.Ticks), strconv.Itoa(r.Symbols), strconv.Itoa(r.OutOfOrder), strconv.Itoa(r.WrongSymbols)}
	for _, x := range figures {
		cell := ""
		if x > 0 {
			cell = strconv.FormatFloat(x, 'f', -1, 32)
		}
		cells = append(cells, cell)
	}
	return cells
}
