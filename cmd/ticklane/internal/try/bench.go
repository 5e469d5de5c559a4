package try

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

type benchCommand struct {
	*cli.App
	request bench.Request
	format  report.Format
}

func newBenchCommand(a *cli.App) *cobra.Command {
	c := &benchCommand{App: a, request: bench.Request{Config: bench.Defaults()}}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure both modes beside hand-written loops, and what order costs",
		Long: `Put the same simulated ticks through both modes and through bare go-redis loops, and
show each one's speed, latency, cost in Redis and disorder. Every run is checked
against one sequential pass; a lost tick or a broken promise of order is a failure.
It takes about a minute.

It uses --redis if that is given, and keeps it fully busy meanwhile; else a private
redis-server or valkey-server from PATH; else miniredis, on which it compares only
order. It works in topics of its own, whatever --topic and --group say, and leaves
nothing behind.`,
		Example: `  ticklane bench
  ticklane bench --redis redis://staging:6379 --format csv
  ticklane bench --rows tuned,frames --time 2s
  ticklane bench --sweep members,hot-key`,
		Args: cli.Takes(0, 0),
		RunE: a.Runs(c.run),
	}
	fs, cfg := cmd.Flags(), &c.request
	number := func(dst *int, name string, most int, usage string) {
		fs.Var(flags.Parsed(dst, strconv.Itoa(*dst), flags.Between(1, most)), name, usage)
	}
	fs.Var(flags.Parsed(&cfg.Rows, "", someOf(bench.RowNames())),
		"rows", "run only these `ROWS`, or all:\n"+strings.Join(bench.RowNames(), ","))
	fs.Var(flags.Parsed(&cfg.Sweeps, "", someOf(bench.SweepNames())),
		"sweep", "run these `SWEEPS`, or all, in place of the comparison:\n"+strings.Join(bench.SweepNames(), ","))
	number(&cfg.Symbols, "symbols", 1_000_000, "`N` symbols, of which a few take most trades")
	number(&cfg.Shards, "shards", cli.MaxShards, "`N` shards in the ordered rows")
	number(&cfg.Members, "members", 64, "`N` members of each group, all in this process")
	number(&cfg.Runs, "runs", 100, "`N` runs of each row")
	number(&cfg.Ticks, "ticks", 100_000_000, "at most `N` ticks in one run, which Redis and this process both hold")
	fs.Var(flags.Parsed(&cfg.Time, cfg.Time.String(), flags.AtLeast(time.Millisecond)), "time", "about how much `TIME` one run takes")
	cli.LingerFlag(fs, &cfg.Linger)
	fs.Uint64Var(&cfg.Seed, "seed", cfg.Seed, "the `NUMBER` that chooses the simulated trades")
	cli.FormatFlag(fs, &c.format)
	return cmd
}

// someOf reads choices with commas between them, or the word "all".
func someOf(choices []string) flags.Parser[[]string] {
	return func(text string) ([]string, error) {
		if text == "all" {
			return choices, nil
		}
		chosen := strings.Split(text, ",")
		for _, one := range chosen {
			if _, err := flags.OneOf(choices...)(one); err != nil {
				return nil, fmt.Errorf("there is no %q: %w", one, err)
			}
		}
		return chosen, nil
	}
}

func (c *benchCommand) run(ctx context.Context, _ []string) error {
	return withAnyRedis(ctx, c.App, c.Note, func(ctx context.Context, rdb redis.UniversalClient) error {
		start := time.Now()
		c.request.Progress = func(line string) { c.Note("%4.0f s  %s", time.Since(start).Seconds(), line) }
		results, err := bench.Measure(ctx, rdb, c.request)
		if err != nil {
			return err
		}
		return c.print(results)
	})
}

func (c *benchCommand) print(r *bench.Report) error {
	switch c.format {
	case report.JSON:
		return report.WriteJSON(c.Stdout, r)
	case report.CSV:
		lines := make([]benchLine, len(r.Results))
		for i, result := range r.Results {
			lines[i] = result.Cells()
		}
		return report.Write(c.Stdout, c.format, bench.Columns(), lines)
	}
	return r.WriteText(c.Stdout)
}

// A benchLine is a [report.Row] of ready cells.
type benchLine []string

func (l benchLine) Row() []string { return l }
