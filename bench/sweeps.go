package bench

import (
	"slices"

	"github.com/ticklane/ticklane/bench/internal/rows"
)

// A sweep floods a few rows in several variants.
type sweep struct {
	name     string
	rows     []string
	variants []string
}

var sweeps = []sweep{
	{
		name:     "members",
		rows:     []string{rows.Tuned, rows.Competing, rows.CompetingState, rows.Frames},
		variants: []string{"members=1", "members=2", "members=4", "members=8"},
	},
	{
		name:     "symbols",
		rows:     []string{rows.CompetingState, rows.Frames},
		variants: []string{"symbols=10", "symbols=1000", "symbols=100000", "symbols=1000000"},
	},
	{
		name:     "tape",
		rows:     []string{rows.Frames, rows.PackedRedis},
		variants: []string{"tape=history", LiveTape},
	},
	{
		name:     "hot-key",
		rows:     []string{rows.Competing, rows.CompetingState, rows.Frames},
		variants: []string{"symbols=1,delay=1ms,members=1", "symbols=1,delay=1ms,members=8"},
	},
	{
		name:     "round-trip",
		rows:     []string{rows.Textbook, rows.Tuned, rows.Competing, rows.Frames},
		variants: []string{"round-trip=0s", "round-trip=1ms"},
	},
}

// SweepNames returns the names of the sweeps.
func SweepNames() (names []string) {
	for _, s := range sweeps {
		names = append(names, s.name)
	}
	return names
}

// sweepPlan has a series for each named sweep, with the chosen rows or else the sweep's own.
func sweepPlan(names, chosenRows []string) (plan []Series) {
	for _, s := range sweeps {
		if !slices.Contains(names, s.name) {
			continue
		}
		if len(chosenRows) > 0 {
			s.rows = chosenRows
		}
		series := Series{Repeat: true}
		for _, row := range s.rows {
			for _, variant := range s.variants {
				series.Steps = append(series.Steps, Step{Row: row, Load: Flood, Variant: variant})
			}
		}
		plan = append(plan, series)
	}
	return plan
}
