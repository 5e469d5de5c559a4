// Package board lays quotes out for a terminal.
package board

import (
	"io"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
)

// Write prints the fields that people look for, which fit on one line of a
// screen. Times are shown in zone.
func Write(w io.Writer, quotes []ticker.Quote, zone *time.Location) error {
	lines := [][]string{{"SYMBOL", "LAST", "CHANGE", "%", "OPEN", "HIGH", "LOW", "VOLUME", "VWAP", "TICKS", "TIME"}}
	for _, q := range quotes {
		lines = append(lines, []string{
			q.Symbol, q.Last.String(), q.Change, orBlank(q.ChangePct),
			q.Open.String(), q.High.String(), q.Low.String(), q.Volume, orBlank(q.VWAP),
			report.Count(q.Ticks), q.Time.In(zone).Format(time.RFC3339),
		})
	}
	return report.WriteGrid(w, lines)
}

func orBlank(figure *string) string {
	if figure == nil {
		return ""
	}
	return *figure
}
