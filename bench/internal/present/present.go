// Package present spells a benchmark's figures, and draws them as SVG.
package present

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

// Count returns n with commas between its thousands.
func Count(n int) string {
	if -1000 < n && n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), max(n%1000, -n%1000))
}

// Figure shows three digits, which is more than a repeat would agree on, or "-" for what was not measured.
func Figure(x float64) string {
	if !(x > 0) || math.IsInf(x, 0) {
		return "-"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	if rounded >= 100 {
		return Count(int(rounded))
	}
	return fmt.Sprintf("%.*f", 2-int(math.Floor(math.Log10(rounded))), rounded)
}

const width = 760

// A drawing is an svg element that has been begun.
type drawing struct{ strings.Builder }

func newDrawing(title string, height int) *drawing {
	d := new(drawing)
	fmt.Fprintf(d, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#222">`+"\n", width, height)
	d.add(`<title>%s</title>`, html.EscapeString(title))
	d.add(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	d.add(`<text x="12" y="22" font-size="14" font-weight="bold">%s</text>`, html.EscapeString(title))
	return d
}

func (d *drawing) add(format string, args ...any) {
	fmt.Fprintf(d, "  %s\n", fmt.Sprintf(format, args...))
}

func (d *drawing) end() string { return d.String() + "</svg>\n" }
