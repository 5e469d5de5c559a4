package present

import (
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
)

// A Curve has a row's latency in milliseconds, by the ticks a second.
type Curve struct {
	Label  string
	Points map[int]float64
}

var colours = []string{blue, "#8fb8de", "#2e8b57", "#7a4fa3", orange, "#b03a3a", "#e3a0a0", "#555"}

// Curves draws latency against rate, both on logarithmic scales.
func Curves(title string, curves []Curve) string {
	const left, right, top, bottom = 84, 550, 44, 330
	var rates []int
	least, most := 1.0, 10.0
	for _, c := range curves {
		for rate, ms := range c.Points {
			rates, least, most = append(rates, rate), min(least, ms), max(most, ms)
		}
	}
	slices.Sort(rates)
	rates = slices.Compact(rates)
	low, high := math.Floor(math.Log10(max(least, 0.01))), math.Ceil(math.Log10(most))
	y := func(ms float64) float64 { return bottom - (bottom-top)*(math.Log10(ms)-low)/(high-low) }
	x := func(rate int) float64 {
		first, last := float64(rates[0]), float64(rates[len(rates)-1])
		return left + 20 + (right-left-40)*math.Log(float64(rate)/first)/max(1, math.Log(last/first))
	}

	d := newDrawing(title, bottom+50)
	for power := low; power <= high; power++ {
		ms := math.Pow(10, power)
		d.add(`<line x1="%d" x2="%d" y1="%.1f" y2="%.1[3]f" stroke="#ddd"/>`, left, right, y(ms))
		d.add(`<text x="%d" y="%.1f" dy="4" text-anchor="end">%g ms</text>`, left-6, y(ms), ms)
	}
	for _, rate := range rates {
		d.add(`<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, x(rate), bottom+18, Count(rate))
	}
	d.add(`<text x="%d" y="%d" text-anchor="middle" fill="#555">ticks a second</text>`, (left+right)/2, bottom+38)
	for i, c := range curves {
		colour, points := colours[i%len(colours)], ""
		for _, rate := range slices.Sorted(maps.Keys(c.Points)) {
			points += fmt.Sprintf(" %.1f,%.1f", x(rate), y(c.Points[rate]))
			d.add(`<circle cx="%.1f" cy="%.1f" r="4" fill="%s"/>`, x(rate), y(c.Points[rate]), colour)
		}
		d.add(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, points, colour)
		d.add(`<text x="%d" y="%d"><tspan fill="%s">●</tspan> %s</text>`, right+20, top+10+22*i, colour, html.EscapeString(c.Label))
	}
	return d.end()
}
