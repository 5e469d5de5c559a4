package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

type candlesCommand struct {
	*app
	interval     ticker.Length
	since, until moment
	chart        bool
	format       report.Format
}

func (a *app) candlesCommand() *cobra.Command {
	c := &candlesCommand{app: a}
	cmd := &cobra.Command{
		Use:   "candles SYMBOL",
		Short: "Print or draw a symbol's candles",
		Long: `Print a symbol's candles, oldest first, by the ticks' own times. A time without
trades has none. The group stores the intervals of evaluate --candles, by default minutes,
hours and days, and others are rolled up from those.

A TIME without a zone is in the group's. A duration such as 2h is that long ago.`,
		Example: `  ticklane candles BBCA --interval 5m --chart
  ticklane candles BBCA --since 2025-02-21T09:00 --until 2025-02-21T10:00 --format csv`,
		Args: takes(1, 1),
		RunE: a.onTopic(c.run),
	}
	c.addFlags(cmd.Flags())
	cmd.AddCommand(c.importCommand())
	return cmd
}

func (c *candlesCommand) addFlags(fs *pflag.FlagSet) {
	fs.Var(parsed(&c.interval, "1m", ticker.ParseLength), "interval", "`LENGTH` of a candle: a multiple of one that is stored, such as 5m, 4h, 1d or 1w")
	fs.Var(parsed(&c.since, "", parseMoment), "since", "only candles that start at or after `TIME`")
	fs.Var(parsed(&c.until, "", parseMoment), "until", "only candles that start before `TIME`")
	fs.BoolVar(&c.chart, "chart", false, "draw the latest candles that fit on the screen")
	formatFlag(fs, &c.format)
}

func (c *candlesCommand) run(ctx context.Context, topic existing, args []string) error {
	zone, err := live.Zone(ctx, topic.Topic, c.group)
	if err != nil {
		return err
	}
	q := ticker.CandleQuery{Length: c.interval, Since: c.since.in(zone), Until: c.until.in(zone)}
	if c.until != nil && !q.Since.Before(q.Until) {
		return usagef("--since (%s) must be before --until (%s)", q.Since.Format(time.RFC3339), q.Until.Format(time.RFC3339))
	}
	candles, err := live.Candles(ctx, topic.Topic, c.group, args[0], q)
	if errors.As(err, new(ticker.IntervalError)) {
		return usage(err)
	} else if err != nil {
		return err
	}
	if len(candles) == 0 {
		defer c.note("No candle of %s starts in that time.", args[0])
	}
	switch {
	case c.chart:
		return board.Chart(c.stdout, c.screen(), candles, zone)
	case c.format == report.Table:
		for i := range candles {
			candles[i].Start = candles[i].Start.In(zone)
		}
	}
	return report.Write(c.stdout, c.format, ticker.CandleColumns(), candles)
}
