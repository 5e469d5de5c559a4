package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (s Step) label() string {
	if s.Variant == "" {
		return s.Row
	}
	return s.Row + ", " + strings.ReplaceAll(s.Variant, ",", ", ")
}

// cell has a step's median, and in brackets its ratio to the release's if that was measured.
func (r *Report) cell(step Step, f figure) string {
	tree := r.find(step).median(f)
	toRelease := ratio(tree, r.find(step.OfRelease()).median(f))
	if toRelease == 0 {
		return spell(tree)
	}
	return fmt.Sprintf("%s (%.2f)", spell(tree), toRelease)
}

// runsCell has the number of runs, and half the range of their rates as a share of the median.
func (r *Report) runsCell(step Step) string {
	result := r.find(step)
	least, median, most := result.spread(rate)
	switch {
	case len(result.Runs) == 0:
		return "-"
	case least == most:
		return strconv.Itoa(len(result.Runs))
	}
	return fmt.Sprintf("%d, ±%.0f%%", len(result.Runs), 50*(most-least)/median)
}

func (r *Report) rowTable() Table {
	t := newTable(2, "Row", "What it is")
	for _, row := range r.rows {
		if slices.ContainsFunc(r.Results, func(result Result) bool { return result.Row == row.Name }) {
			t.add(row.Name, row.About)
		}
	}
	return t
}

func (r *Report) orderTable() Table {
	t := newTable(1, "Row", ticks.heading, outOfOrder.heading, symbols.heading, wrong.heading)
	for _, result := range r.under(Flood) {
		count := func(f figure) string { return commas(result.count(f)) }
		t.add(result.label(), count(ticks), count(outOfOrder), count(symbols), count(wrong))
	}
	return t
}

// RateTable has a line for each row and variant that has had a flood or a drain.
func (r *Report) RateTable() Table {
	t := newTable(1, "Row", "With publishing", "Runs", "Draining", "Runs")
	shown := map[Step]bool{}
	for _, result := range slices.Concat(r.under(Flood), r.under(Drain)) {
		flood, drain := result.withLoad(Flood), result.withLoad(Drain)
		if !shown[flood] {
			t.add(flood.label(), r.cell(flood, rate), r.runsCell(flood), r.cell(drain, rate), r.runsCell(drain))
		}
		shown[flood] = true
	}
	return t
}

func (r *Report) costTable() Table {
	t := newTable(2, "Row", "Load", redisNanos.heading, bytesWaiting.heading, bytesKept.heading, allocations.heading)
	for _, result := range slices.Concat(r.under(Flood), r.under(Drain)) {
		cell := func(f figure) string { return r.cell(result.Step, f) }
		t.add(result.label(), string(result.Load), cell(redisNanos), cell(bytesWaiting), cell(bytesKept), cell(allocations))
	}
	return t
}

// MasterTable shows how a Cluster divides the work of a flood. It has the rows that were flooded on one.
func (r *Report) MasterTable() Table {
	t := newTable(1, "Row", "Masters", rate.heading, "Each master's CPU a tick, ns")
	floods := r.under(Flood)
	for _, flood := range floods {
		onCluster := func(other Result) bool { return other.Row == flood.Row && other.masters() > 1 }
		if !slices.ContainsFunc(floods, onCluster) || flood.Variant == LiveTape {
			continue
		}
		var each []string
		for master := range flood.masters() {
			each = append(each, spell(flood.median(masterNanos(master))))
		}
		t.add(flood.label(), strconv.Itoa(flood.masters()), spell(flood.median(rate)), strings.Join(each, ", "))
	}
	return t
}

// masters returns how many have given their CPU time in every run.
func (r Result) masters() int {
	least, _, _ := r.spread(figure{of: func(s sample) float64 { return float64(len(s.Redis.MasterCPU)) }})
	return int(least)
}

// LatencyTable has the steady loads, the slowest first.
func (r *Report) LatencyTable() Table {
	t := newTable(1, "Row", rate.heading, handlerP99.heading, alertP50.heading, alertP99.heading, "Any commit, p99", redisBusy.heading)
	steady := slices.DeleteFunc(r.ofTree(), func(result Result) bool { return result.Load.pace() == 0 })
	slices.SortStableFunc(steady, func(a, b Result) int { return a.Load.pace() - b.Load.pace() })
	for _, result := range steady {
		s := result.Step
		t.add(s.label(), commas(s.Load.pace()), r.cell(s, handlerP99), r.cell(s, alertP50), r.cell(s, alertP99), r.cell(s, p99), r.cell(s, redisBusy))
	}
	return t
}
