// Package progress keeps one line of a terminal up to date while work runs.
package progress

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

const (
	redrawEvery = 200 * time.Millisecond
	barCells    = 24
	clearLine   = "\r\x1b[K"
)

// State is how far the work has come.
type State struct {
	Ticks int64
	// Done and Total are in any one unit. A Total of 0 is unknown, and draws no bar.
	Done, Total int64
	// Checking is set while files are read before their first tick.
	Checking bool
}

// Show draws what state returns, from another goroutine, until stop is called.
// Then the line is blank again.
func Show(w io.Writer, state func() State) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	start := time.Now()
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for redraw := time.Tick(redrawEvery); ; {
			select {
			case now := <-redraw:
				// The cursor rests at the start, so a log line overwrites the bar.
				fmt.Fprint(w, clearLine, state().line(now.Sub(start)), "\r")
			case <-ctx.Done():
				fmt.Fprint(w, clearLine)
				return
			}
		}
	})
	return func() {
		cancel()
		drawing.Wait()
	}
}

func (s State) line(elapsed time.Duration) string {
	counts := fmt.Sprintf("%s  %s/s", report.Of(s.Ticks, "tick"), report.Count(int64(float64(s.Ticks)/elapsed.Seconds())))
	if s.Checking {
		counts = "checking"
	}
	if s.Total <= 0 {
		return counts
	}
	share := min(float64(s.Done)/float64(s.Total), 1)
	bar := strings.Repeat("=", int(share*barCells))
	return fmt.Sprintf("[%-*s] %3d%%  %s", barCells, bar, int(share*100), counts)
}
