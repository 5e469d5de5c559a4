package bench

import "strings"

// The geometry of a chart, in pixels. templates/chart.svg has the rest.
const (
	chartTop   = 58
	barPitch   = 24
	longestBar = 470
)

// A chart has a bar for the median rate of each result, on a linear scale from zero.
type chart struct {
	Title  string
	Height int
	Bars   []bar
}

type bar struct {
	Label, Figure string
	Ordered       bool
	Y             int
	// Min and Max are the ends of the line that shows the spread.
	Length, Min, Max int
}

func newChart(title string, results []Result) *chart {
	fastest := 0.0
	for _, r := range results {
		fastest = max(fastest, r.Rate.Max)
	}
	scale := func(rate float64) int { return max(1, int(longestBar*rate/fastest)) }
	c := &chart{Title: title, Height: chartTop + barPitch*len(results) + barPitch/2}
	for i, r := range results {
		c.Bars = append(c.Bars, bar{
			Label: strings.TrimSuffix(r.Name+", "+r.Point, ", "), Figure: figure(r.Rate.Median), Ordered: r.Ordered,
			Y: chartTop + barPitch*i, Length: scale(r.Rate.Median), Min: scale(r.Rate.Min), Max: scale(r.Rate.Max),
		})
	}
	return c
}
