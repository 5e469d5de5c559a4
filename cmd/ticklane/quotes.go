package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

type quotesCommand struct {
	*app
	format report.Format
}

func (a *app) quotesCommand() *cobra.Command {
	c := &quotesCommand{app: a}
	cmd := &cobra.Command{
		Use:   "quotes [SYMBOL...]",
		Short: "Print the group's quotes",
		Long: `Print the quotes that the group has committed, by symbol. No member needs to be
running. The table has the main fields; json and csv have all of them.`,
		Example: `  ticklane quotes BBCA TLKM
  ticklane quotes --format json | jq -r 'select(.out_of_order > 0).symbol'`,
		RunE: a.onTopic(c.run),
	}
	formatFlag(cmd.Flags(), &c.format)
	return cmd
}

func (c *quotesCommand) run(ctx context.Context, topic existing, symbols []string) error {
	quotes, err := live.Quotes(ctx, topic.Topic, c.group, symbols...)
	if err != nil {
		return err
	}
	if err := c.print(ctx, topic, quotes); err != nil {
		return err
	}
	for _, q := range quotes {
		symbols = slices.DeleteFunc(symbols, func(s string) bool { return s == q.Symbol })
	}
	if len(symbols) > 0 {
		return fmt.Errorf("group %q has no quote for %s", c.group, strings.Join(symbols, ", "))
	}
	if len(quotes) == 0 {
		c.note("Group %q has handled no ticks yet.", c.group)
	}
	return nil
}

func (c *quotesCommand) print(ctx context.Context, topic existing, quotes []ticker.Quote) error {
	if c.format != report.Table {
		return report.Write(c.stdout, c.format, ticker.QuoteColumns(), quotes)
	}
	zone, err := live.Zone(ctx, topic.Topic, c.group)
	if err != nil || len(quotes) == 0 {
		return err
	}
	return board.Write(c.stdout, quotes, zone)
}
