package present

import "html"

// A Bar is a median rate, with the slowest and the fastest run.
type Bar struct {
	Label            string
	Ordered          bool
	Median, Min, Max float64
}

const blue, orange = "#1f6fb2", "#d98a2b"

// Bars draws rates on a linear scale from zero.
func Bars(title string, bars []Bar) string {
	const left, top, pitch, longest = 190, 58, 24, 470
	fastest := 0.0
	for _, b := range bars {
		fastest = max(fastest, b.Max)
	}
	scale := func(rate float64) int { return max(1, int(longest*rate/fastest)) }
	d := newDrawing(title, top+pitch*len(bars)+pitch/2)
	d.add(`<text x="12" y="42" fill="#555"><tspan fill="%s">■</tspan> keeps each symbol's order <tspan dx="12" fill="%s">■</tspan> does not <tspan dx="12">— slowest to fastest run</tspan></text>`, blue, orange)
	for i, b := range bars {
		colour := orange
		if b.Ordered {
			colour = blue
		}
		d.add(`<g transform="translate(%d %d)">`, left, top+pitch*i)
		d.add(`  <text x="-8" y="14" text-anchor="end">%s</text>`, html.EscapeString(b.Label))
		d.add(`  <rect width="%d" height="18" fill="%s"/>`, scale(b.Median), colour)
		d.add(`  <line x1="%d" x2="%d" y1="9" y2="9" stroke="#222"/>`, scale(b.Min), scale(b.Max))
		d.add(`  <text x="%d" dx="6" y="14">%s</text>`, scale(b.Max), Figure(b.Median))
		d.add(`</g>`)
	}
	return d.end()
}
