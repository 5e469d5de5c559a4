package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

const watchEvery = 500 * time.Millisecond

type quotesCommand struct {
	*app
	format report.Format
	watch  bool
	query  board.Query
}

func (a *app) quotesCommand() *cobra.Command {
	c := &quotesCommand{app: a}
	cmd := &cobra.Command{
		Use:   "quotes [SYMBOL...]",
		Short: "Print the group's quotes",
		Long: `Print the quotes that the group has committed, by symbol. No member needs to be
running. The table has the main fields; json and csv have all of them.

--watch keeps a board up to date on a terminal. In a pipe, or as json or csv, it
prints each quote again when it has changed.`,
		Example: `  ticklane quotes BBCA TLKM
  ticklane quotes --watch
  ticklane quotes --sort change --limit 10
  ticklane quotes --format json | jq -r 'select(.out_of_order > 0).symbol'`,
		Args: takes(0, many),
		RunE: a.onTopic(c.run),
	}
	c.addFlags(cmd.Flags())
	cmd.AddCommand(c.resetCommand())
	return cmd
}

func (c *quotesCommand) addFlags(fs *pflag.FlagSet) {
	formatFlag(fs, &c.format)
	fs.BoolVar(&c.watch, "watch", false, "look again twice a second, until Ctrl-C")
	fs.Var(choice(&c.query.Order, board.Orders...), "sort", "`ORDER` of the quotes: symbol, or the highest ticks, volume, change or fall first")
	fs.StringVar(&c.query.Prefix, "prefix", "", "only the symbols that begin with `TEXT`, in any letter case")
	fs.Var(parsed(&c.query.Limit, "", between(1, many)), "limit", "only the first `N`")
	ignoreVariable(fs, "limit")
}

func (c *quotesCommand) run(ctx context.Context, topic existing, symbols []string) error {
	if c.watch {
		return untilStopped(ctx, c.keepWatching(ctx, topic, symbols))
	}
	quotes, err := live.Quotes(ctx, topic.Topic, c.group, symbols...)
	if err != nil {
		return err
	}
	page, _ := c.query.Of(quotes)
	if err := c.print(ctx, topic, page); err != nil {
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
	} else if len(page) == 0 {
		c.note("No symbol begins with %s.", c.query.Prefix)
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

func (c *quotesCommand) keepWatching(ctx context.Context, topic existing, symbols []string) error {
	zone, err := live.Zone(ctx, topic.Topic, c.group)
	if err != nil {
		return err
	}
	show := c.changes()
	if c.format == report.Table && isTerminal(c.stdout) {
		b := board.NewLive(c.stdout, zone)
		defer b.Close()
		show = func(quotes []ticker.Quote) error { return b.Draw(c.screen(), quotes, c.query.Order) }
	}
	for again := time.Tick(watchEvery); ; {
		quotes, err := live.Quotes(ctx, topic.Topic, c.group, symbols...)
		if err == nil {
			quotes, _ = c.query.Of(quotes)
			err = show(quotes)
		}
		if err != nil {
			return err
		}
		select {
		case <-again:
		case <-ctx.Done():
			return nil
		}
	}
}

// changes returns a function that prints the quotes that are new to it.
func (c *quotesCommand) changes() func([]ticker.Quote) error {
	printer, printed := report.NewPrinter[ticker.Quote](c.stdout, c.format, ticker.QuoteColumns()), map[string]uint64{}
	return func(quotes []ticker.Quote) error {
		quotes = slices.DeleteFunc(quotes, func(q ticker.Quote) bool { return printed[q.Symbol] == q.Ticks })
		for _, q := range quotes {
			printed[q.Symbol] = q.Ticks
		}
		return printer.Print(quotes)
	}
}
