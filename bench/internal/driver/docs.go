package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/present"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// writeDocs draws the charts, and replaces what follows each of the page's markers, up to the next empty line.
func (r *results) writeDocs(folder string) error {
	path := filepath.Join(folder, "performance.md")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(text)
	for name, block := range map[string]string{
		"machine": r.machine(), "rates": r.rateTable(), "ratios": r.ratioTable(), "latency": r.latencyTable(), "cluster": r.clusterTable(),
	} {
		marker := "<!--" + name + "-->\n"
		before, rest, found := strings.Cut(page, marker)
		if !found {
			return fmt.Errorf("%s has no line %s", path, strings.TrimSpace(marker))
		}
		_, after, _ := strings.Cut("\n"+rest, "\n\n")
		page = before + marker + block + "\n" + after
	}
	return errors.Join(
		os.WriteFile(path, []byte(page), 0o666),
		os.WriteFile(filepath.Join(folder, "performance.svg"), []byte(r.rateChart()), 0o666),
		os.WriteFile(filepath.Join(folder, "latency.svg"), []byte(r.latencyChart()), 0o666),
	)
}

func (r *results) machine() string {
	return fmt.Sprintf("The machine has %d cores of %s, and runs %s. A run for a rate takes at least %v.\n", r.Cores, r.CPU, strings.Join(r.Versions, ", "), r.Time)
}

func line(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// heading aligns all but the first so many columns to the right.
func heading(labels int, cells ...string) string {
	return line(cells...) + "|" + strings.Repeat("---|", labels) + strings.Repeat("---:|", len(cells)-labels) + "\n"
}

// cell has a step's figure, and its ratio to the release's if that was measured.
func (r *results) cell(s step, f figure) string {
	now, then := r.median(s, f), r.median(s.released(), f)
	switch {
	case f.name == redisBusy.name && strings.Contains(s.row, rows.JetStream), now == 0:
		return "-"
	case then == 0:
		return present.Figure(now)
	}
	return fmt.Sprintf("%s (%.2f)", present.Figure(now), now/then)
}

// published are the rows of the table of rates.
var published = []struct {
	name, about string
	ordered     bool
}{
	{rows.Frames, "ticklane, with a Go publisher", true},
	{rows.PackedRedis, "Packed rival on Redis", true},
	{rows.PackedJetStream, "Packed rival on JetStream", true},
	{rows.RouterBulk, "ticklane, 500 ticks an `XADD`", true},
	{rows.Router, "ticklane, one tick an `XADD`", true},
	{rows.JetStream, "NATS JetStream, counting", true},
	{rows.Tuned, "Consumer group, binary ticks, counting", false},
	{rows.TunedText, "The same with text fields", false},
	{rows.Competing, "ticklane, competing, text fields, counting", false},
}

func (r *results) rateTable() string {
	table := heading(2, "Row", "What it is", "With publishing", "Runs", "Draining")
	for _, row := range published {
		s := at(row.name, flood)
		runs := fmt.Sprint(len(r.Samples[s.String()]))
		if least, median, most := r.spread(s, rate); most > least {
			runs += fmt.Sprintf(", ±%.0f%%", 50*(most-least)/median)
		}
		table += line("`"+row.name+"`", row.about, r.cell(s, rate), runs, r.cell(at(row.name, drain), rate))
	}
	return table
}

func (r *results) ratioTable() string {
	table := heading(2, "Rows", "Figure", "Ratio")
	add := func(of, to, load string, f figure, name string) {
		ratio := r.median(at(of, load), f) / r.median(at(to, load), f)
		table += line(fmt.Sprintf("`%s` to `%s`", of, to), name, present.Figure(ratio))
	}
	for _, rival := range []string{rows.PackedRedis, rows.PackedJetStream, rows.Tuned, rows.JetStream} {
		add(rows.Frames, rival, flood, rate, "Rate")
	}
	add(rows.Router, rows.TunedText, flood, rate, "Rate")
	add(rows.Competing, rows.TunedText, drain, rate, "Drain rate")
	add(rows.Frames, rows.Tuned, middle, p99, "p99 at 100,000")
	return table
}

func (r *results) latencyTable() string {
	table := heading(1, "Row", "Ticks a second", p50.name, p99.name, redisBusy.name)
	steps := slices.DeleteFunc(planned(), func(s step) bool { return s.pace() == 0 || s.release })
	slices.SortStableFunc(steps, func(a, b step) int { return a.pace() - b.pace() })
	for _, s := range steps {
		label := strings.TrimSuffix("`"+s.row+"`, "+strings.ReplaceAll(s.variant, "-", " "), ", ")
		table += line(label, present.Count(s.pace()), r.cell(s, p50), r.cell(s, p99), r.cell(s, redisBusy))
	}
	return table
}

func (r *results) clusterTable() string {
	table := heading(0, "Masters", "Ticks a second", "Each master's CPU a tick, ns")
	for _, c := range []struct {
		masters int
		variant string
	}{{1, ""}, {3, three}} {
		s := at(rows.Frames, flood).with(c.variant)
		var each []string
		for i := range c.masters {
			nanos := figure{of: func(s harness.Sample) float64 { return float64(s.MasterCPU[i]) / float64(s.Ticks) }}
			each = append(each, present.Figure(r.median(s, nanos)))
		}
		table += line(fmt.Sprint(c.masters), present.Figure(r.median(s, rate)), strings.Join(each, ", "))
	}
	return table
}

func (s step) label() string {
	if s.release {
		return s.row + ", release"
	}
	return s.row
}

func (r *results) rateChart() string {
	var bars []present.Bar
	for _, row := range published {
		for _, s := range both(at(row.name, flood)) {
			if least, median, most := r.spread(s, rate); median > 0 {
				bars = append(bars, present.Bar{Label: s.label(), Ordered: row.ordered, Median: median, Min: least, Max: most})
			}
		}
	}
	return present.Bars("Ticks a second, publishing included", bars)
}

func (r *results) latencyChart() string {
	var curves []present.Curve
	for _, s := range planned() {
		ms := r.median(s, p99)
		if s.variant != "" || ms == 0 {
			continue
		}
		i := slices.IndexFunc(curves, func(c present.Curve) bool { return c.Label == s.label() })
		if i < 0 {
			i, curves = len(curves), append(curves, present.Curve{Label: s.label(), Points: map[int]float64{}})
		}
		curves[i].Points[s.pace()] = ms
	}
	return present.Curves("p99 from a tick's due time to its commit", curves)
}
