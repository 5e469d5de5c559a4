package results

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/settings"
)

const watchEvery = 500 * time.Millisecond

type quotesCommand struct {
	*cli.App
	format report.Format
	watch  bool
	query  board.Query
}

func newQuotesCommand(a *cli.App) *cobra.Command {
	c := &quotesCommand{App: a}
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
		Args: cli.Takes(0, cli.Many),
		RunE: a.OnTopic(c.run),
	}
	c.addFlags(cmd.Flags())
	cmd.AddCommand(c.resetCommand())
	return cmd
}

func (c *quotesCommand) addFlags(fs *pflag.FlagSet) {
	cli.FormatFlag(fs, &c.format)
	fs.BoolVar(&c.watch, "watch", false, "look again twice a second, until Ctrl-C")
	fs.Var(flags.Choice(&c.query.Order, board.Orders...), "sort", "`ORDER` of the quotes: symbol, or the highest ticks, volume, change or fall first")
	fs.StringVar(&c.query.Prefix, "prefix", "", "only the symbols that begin with `TEXT`, in any letter case")
	fs.Var(flags.Parsed(&c.query.Limit, "", flags.Between(1, cli.Many)), "limit", "only the first `N`")
	flags.IgnoreVariable(fs, "limit")
}

func (c *quotesCommand) run(ctx context.Context, topic cli.Existing, symbols []string) error {
	if c.watch {
		return cli.UntilStopped(ctx, c.keepWatching(ctx, topic, symbols))
	}
	quotes, err := live.Quotes(ctx, topic.Topic, c.Group, symbols...)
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
		return fmt.Errorf("group %q has no quote for %s", c.Group, strings.Join(symbols, ", "))
	}
	if len(quotes) == 0 {
		c.Note("Group %q has handled no ticks yet.", c.Group)
	} else if len(page) == 0 {
		c.Note("No symbol begins with %s.", c.query.Prefix)
	}
	return nil
}

func (c *quotesCommand) print(ctx context.Context, topic cli.Existing, quotes []ticker.Quote) error {
	if c.format != report.Table {
		return report.Write(c.Stdout, c.format, ticker.QuoteColumns(), quotes)
	}
	zone, err := settings.Zone(ctx, topic.Topic, c.Group)
	if err != nil || len(quotes) == 0 {
		return err
	}
	return board.Write(c.Stdout, quotes, zone)
}

func (c *quotesCommand) keepWatching(ctx context.Context, topic cli.Existing, symbols []string) error {
	zone, err := settings.Zone(ctx, topic.Topic, c.Group)
	if err != nil {
		return err
	}
	show := c.changes()
	if c.format == report.Table && cli.IsTerminal(c.Stdout) {
		b := board.NewLive(c.Stdout, zone)
		defer b.Close()
		show = func(quotes []ticker.Quote) error { return b.Draw(c.Screen(), quotes, c.query.Order) }
	}
	for again := time.Tick(watchEvery); ; {
		quotes, err := live.Quotes(ctx, topic.Topic, c.Group, symbols...)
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
	printer, printed := report.NewPrinter[ticker.Quote](c.Stdout, c.format, ticker.QuoteColumns()), map[string][]string{}
	return func(quotes []ticker.Quote) error {
		quotes = slices.DeleteFunc(quotes, func(q ticker.Quote) bool { return slices.Equal(printed[q.Symbol], q.Row()) })
		for _, q := range quotes {
			printed[q.Symbol] = q.Row()
		}
		return printer.Print(quotes)
	}
}
