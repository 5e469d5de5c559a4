package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/bench/internal/present"
)

// A table is one part of a report, as both the text and the page show it.
type table struct {
	Title string
	// Lines start with the heading. Their first Labels cells are words, the rest figures.
	Lines  [][]string
	Labels int
	// Chart is an SVG element, or "".
	Chart string
}

func newTable(title string, labels int, heading ...string) *table {
	return &table{Title: title, Labels: labels, Lines: [][]string{heading}}
}

func (t *table) add(cells ...string) { t.Lines = append(t.Lines, cells) }

// preamble has the settings, the versions and the hardware.
func (r *Report) preamble() []string {
	c, e := r.Config, r.Environment
	lines := []string{
		fmt.Sprintf("Server:   %s, masters %d, AOF %s", printable(e.Server), e.Masters, map[bool]string{true: "on", false: "off"}[e.AOF]),
		fmt.Sprintf("Client:   %s, %d cores, %s", e.CPU, e.Cores, e.System),
		"Versions: " + strings.Join(e.Versions, ", "),
		fmt.Sprintf("Workload: symbols %s, shards %d, members %d, seed %d", present.Count(c.Symbols), c.Shards, c.Members, c.Seed),
	}
	if e.Imitation {
		return append(lines, "This server is an imitation, so only order is compared, and no speeds are shown.")
	}
	return append(lines, fmt.Sprintf("Runs:     %d a row, each of about %v and at most %s ticks, all verified", c.Runs, c.Time, present.Count(c.Ticks)))
}

// tables returns those that have something to show.
func (r *Report) tables() []*table {
	compared := r.resultsOf("")
	tables := []*table{rowsTable(compared), orderTable(compared)}
	if !r.Environment.Imitation {
		tables = append(tables, speedTable(compared), costTable(compared), latencyTable(compared), ratioTable(r.Ratios))
	}
	for _, s := range sweeps {
		tables = append(tables, sweepTable(s, r.resultsOf(s.name)))
	}
	return slices.DeleteFunc(tables, func(t *table) bool { return len(t.Lines) == 1 })
}

func (r *Report) resultsOf(sweep string) []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(r Result) bool { return r.Sweep != sweep })
}

func rowsTable(results []Result) *table {
	t := newTable("Rows", 2, "row", "what it is")
	for _, r := range results {
		t.add(r.Name, r.About)
	}
	return t
}

func orderTable(results []Result) *table {
	t := newTable("Order", 1, "row", "ticks", "out of order", "symbols", "wrong symbols")
	for _, r := range results {
		t.add(r.Name, present.Count(r.Ticks), present.Count(r.OutOfOrder), present.Count(r.Symbols), present.Count(r.WrongSymbols))
	}
	return t
}

func speedTable(results []Result) *table {
	t := newTable("Ticks a second", 1, "row", "with publishing", "spread", "draining a backlog", "spread")
	for _, r := range results {
		t.add(r.Name, present.Figure(r.Rate.Median), r.Rate.width(), present.Figure(r.Drain.Median), r.Drain.width())
	}
	t.Chart = newChart("Ticks a second, publishing included", results)
	return t
}

func costTable(results []Result) *table {
	t := newTable("Cost of a tick", 1, "row", "Redis CPU ns", "bytes waiting", "bytes with results", "allocations")
	for _, r := range results {
		t.add(r.Name, present.Figure(r.RedisNanos), present.Figure(r.BytesWaiting), present.Figure(r.BytesKept), present.Figure(r.Allocations))
	}
	return t
}

func latencyTable(results []Result) *table {
	t := newTable("Milliseconds from a tick's due time to its commit", 1, "row", "ticks a second", "p50", "p99", "p99.9", "Redis busy, %")
	for _, rate := range latencyRates {
		for _, r := range results {
			for _, l := range r.Latencies {
				if l.Rate == rate {
					t.add(r.Name, present.Count(rate), present.Figure(l.P50), present.Figure(l.P99), present.Figure(l.P999), present.Figure(100*l.RedisBusy))
				}
			}
		}
	}
	return t
}

func ratioTable(ratios []Ratio) *table {
	t := newTable("Ratios", 3, "rows", "rate", "shows", "ratio")
	for _, r := range ratios {
		t.add(r.Of+" / "+r.To, map[bool]string{true: "draining", false: "with publishing"}[r.Drain], r.Meaning, present.Figure(r.Value))
	}
	return t
}

func newChart(title string, results []Result) string {
	var bars []present.Bar
	for _, r := range results {
		label := strings.TrimSuffix(r.Name+", "+r.Point, ", ")
		bars = append(bars, present.Bar{Label: label, Ordered: r.Ordered, Median: r.Rate.Median, Min: r.Rate.Min, Max: r.Rate.Max})
	}
	return present.Bars(title, bars)
}

func sweepTable(s sweep, results []Result) *table {
	t := newTable("Ticks a second "+s.about, 1, slices.Insert(namesOf(s.points, func(p point) string { return p.label }), 0, "row")...)
	// Results come point by point, each with the same rows.
	rows := len(results) / len(s.points)
	var byRow []Result
	for row := range rows {
		cells := []string{results[row].Name}
		for i := row; i < len(results); i += rows {
			cells, byRow = append(cells, present.Figure(results[i].Rate.Median)+" "+results[i].Rate.width()), append(byRow, results[i])
		}
		t.add(cells...)
	}
	t.Chart = newChart(t.Title, byRow)
	return t
}

// width is half the distance from the slowest run to the fastest, as a share of the median.
func (s Spread) width() string { return fmt.Sprintf("±%.0f%%", 50*(s.Max-s.Min)/s.Median) }

// printable keeps what a server calls itself from steering a terminal.
func printable(s string) string { return strings.Trim(strconv.QuoteToGraphic(s), `"`) }
