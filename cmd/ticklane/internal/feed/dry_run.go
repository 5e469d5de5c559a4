package feed

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
)

// dryRunTicks is how many ticks a dry run prints.
const dryRunTicks = 10

// dryRun reads all of the files, so that it meets their bad rows, and prints the first ticks.
func (c *replayCommand) dryRun(ctx context.Context, in Input) error {
	TellLayouts(c.Say, in.files)
	grid := [][]string{{"TIME", "SYMBOL", "PRICE", "SIZE", "PREV_CLOSE", "EVENT_ID"}}
	read, err := Pump(ctx, c.App, in.Source(), func(_ context.Context, t *ticker.Tick) error {
		if len(grid) > dryRunTicks {
			return nil
		}
		grid = append(grid, tickRow(t))
		if t.SizeIsTotal {
			grid[0][3] = "TOTAL_VOLUME"
		}
		if len(grid) > dryRunTicks {
			return report.WriteGrid(c.Stdout, grid)
		}
		return nil
	})
	if read < dryRunTicks {
		if err := report.WriteGrid(c.Stdout, grid); err != nil {
			return err
		}
	}
	in.NoteSkipped(c.App)
	if err == nil {
		c.Say("Read %s, and published none.", report.Of(read, "tick"))
	}
	return err
}

func tickRow(t *ticker.Tick) []string {
	row := []string{"-", t.Symbol, t.Price.String(), t.Size.String(), "-", report.OrDash(t.EventID)}
	if t.HasTime {
		row[0] = time.Unix(0, t.Time).UTC().Format(time.RFC3339Nano)
	}
	if t.HasPrevClose {
		row[4] = t.PrevClose.String()
	}
	return row
}
