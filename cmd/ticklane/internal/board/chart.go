package board

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
)

const (
	minChartRows, maxChartRows = 5, 20
	// chartFrame is the lines that are not prices, with one for the prompt.
	chartFrame = 5
	// candleWidth includes the gap before a candle.
	candleWidth = 2
	timeLayout  = "2006-01-02 15:04"
)

var volumeBars = []rune(" ▁▂▃▄▅▆▇█")

// Chart draws the latest candles that fit, with their volumes below. The body
// of a candle is solid if it rose and shaded if it fell.
func Chart(w io.Writer, s Screen, candles []ticker.Candle, zone *time.Location) error {
	if len(candles) == 0 {
		return nil
	}
	margin := len("volume")
	for _, c := range candles {
		margin = max(margin, len(c.High.String()), len(c.Low.String()), len(c.Close.String()))
	}
	shown := candles[max(0, len(candles)-max(1, (s.Width-margin-len(" |"))/candleWidth)):]
	last, axis := shown[len(shown)-1], axisOf(shown, min(max(s.Height-chartFrame, minChartRows), maxChartRows))

	lines := []string{fmt.Sprintf("%s  %v  last %v  (%s of %s)",
		report.Text(last.Symbol), last.Interval, last.Close, report.Count(len(shown)), report.Of(len(candles), "candle"))}
	labels := map[int]ticker.Decimal{axis.row(last.Close): last.Close}
	labels[axis.row(axis.low)], labels[axis.row(axis.high)] = axis.low, axis.high
	for row := range axis.rows {
		line := fmt.Sprintf("%*s │", margin, "")
		if price, ok := labels[row]; ok {
			line = fmt.Sprintf("%*v ┤", margin, price)
		}
		for _, c := range shown {
			line += " " + axis.cell(s, c, row)
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	lines = append(lines,
		fmt.Sprintf("%*s │%s", margin, "volume", volumes(shown)),
		fmt.Sprintf("%*s   %s", margin, "", times(shown, zone)))
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// An axis spreads prices over rows, the highest on row 0.
type axis struct {
	high, low ticker.Decimal
	rows      int
}

func axisOf(candles []ticker.Candle, rows int) axis {
	a := axis{
		high: slices.MaxFunc(candles, func(a, b ticker.Candle) int { return a.High.Cmp(b.High) }).High,
		low:  slices.MinFunc(candles, func(a, b ticker.Candle) int { return a.Low.Cmp(b.Low) }).Low,
		rows: rows,
	}
	if a.span() == 0 {
		a.rows = 1
	}
	return a
}

func (a axis) span() float64 { return roughly(a.high.String()) - roughly(a.low.String()) }

func (a axis) row(price ticker.Decimal) int {
	if a.rows == 1 {
		return 0
	}
	return int(math.Round((roughly(a.high.String()) - roughly(price.String())) / a.span() * float64(a.rows-1)))
}

func (a axis) cell(s Screen, c ticker.Candle, row int) string {
	open, end, sign := a.row(c.Open), a.row(c.Close), c.Close.Cmp(c.Open)
	switch {
	case row < a.row(c.High) || row > a.row(c.Low):
		return " "
	case row < min(open, end) || row > max(open, end):
		return s.tint("│", sign)
	case sign > 0:
		return s.tint("█", sign)
	case sign < 0:
		return s.tint("░", sign)
	}
	return "┼"
}

func volumes(candles []ticker.Candle) (line string) {
	sizes := report.Rows(candles, func(c ticker.Candle) float64 { return roughly(c.Volume) })
	most := max(slices.Max(sizes), math.SmallestNonzeroFloat64)
	for _, size := range sizes {
		line += " " + string(volumeBars[int(math.Ceil(size/most*float64(len(volumeBars)-1)))])
	}
	return strings.TrimRight(line, " ")
}

// times names the first candle's start and, under it if there is room, the last one's.
func times(candles []ticker.Candle, zone *time.Location) string {
	first := candles[0].Start.In(zone).Format(timeLayout)
	if len(candles) == 1 {
		return first
	}
	last := candles[len(candles)-1].Start.In(zone).Format(timeLayout)
	if gap := candleWidth*len(candles) - 1 - 2*len(timeLayout); gap > len(" to ") {
		return first + strings.Repeat(" ", gap) + last
	}
	return first + " to " + last
}

// roughly reads an exact figure, for placing it on a screen.
func roughly(figure string) float64 {
	x, _ := strconv.ParseFloat(figure, 64) // it is in plain notation
	return x
}
