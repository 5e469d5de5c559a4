package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

// orSymbol makes a subcommand without arguments stand for the symbol that has its name.
// Some of its flags are only for that, and are hidden.
func orSymbol(sub *cobra.Command, asSymbol func(context.Context, existing, []string) error, a *app, hidden ...string) *cobra.Command {
	for _, name := range hidden {
		sub.Flag(name).Hidden = true
	}
	run := sub.RunE
	sub.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return a.onTopic(asSymbol)(cmd, []string{cmd.Name()})
		}
		return run(cmd, args)
	}
	return sub
}

func (c *quotesCommand) resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset SYMBOL...",
		Short: "Forget the quotes of some symbols, so that the next tick begins anew",
		Long: `Have the group forget a symbol's quote, as after a wrong stamp that makes all other
ticks late. Its candles and rules stay, and its next tick is its first.

To print the symbol that is named reset, give it alone or after --.`,
		Example: "  ticklane quotes reset BBCA",
		RunE: c.onTopic(func(ctx context.Context, topic existing, symbols []string) error {
			if c.watch || c.format != report.Table { // which only a list of symbols has
				return c.run(ctx, topic, append([]string{"reset"}, symbols...))
			}
			known, err := live.Quotes(ctx, topic.Topic, c.group, symbols...)
			if err != nil {
				return err
			}
			names := report.Rows(known, func(q ticker.Quote) string { return q.Symbol })
			for _, symbol := range symbols {
				if !slices.Contains(names, symbol) {
					return fmt.Errorf("group %q has no quote of %s; nothing was reset", c.group, symbol)
				}
			}
			editor := live.NewEditor(topic.Topic, c.group)
			if err := cmp.Or(editor.Reset(ctx, names...), editor.Close(ctx)); err != nil {
				return err
			}
			c.say("Group %s forgets the quote of %s once it has handled the ticks so far.", c.group, strings.Join(names, ", "))
			return nil
		}),
	}
	c.addFlags(cmd.Flags())
	return orSymbol(cmd, c.run, c.app, "format", "watch", "sort", "prefix", "limit")
}

type importCommand struct {
	*candlesCommand
	files fileFlags
}

func (c *candlesCommand) importCommand() *cobra.Command {
	i := &importCommand{candlesCommand: c}
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Store or replace candles from OHLCV files",
		Long: `Store the candles of files that have a time, open, high, low, close and perhaps a volume,
in place of those with the same starts. The files are read as replay reads ticks, and a
time without a zone is in the group's. Only the given --interval changes, which must be a
stored one. Quotes and rules do not.

To print the candles of the symbol that is named import, give it alone.`,
		Example: `  ticklane candles import BBCA.csv --symbol BBCA --interval 1d
  ticklane candles import klines.zip --symbol BTCUSDT --interval 1h --fields time=1,open=2,high=3,low=4,close=5,volume=6`,
	}
	cmd.RunE = c.onTopic(func(ctx context.Context, topic existing, paths []string) error {
		if !cmd.Flags().Changed("interval") {
			return usagef("give the length of the files' candles, as in --interval 1d")
		}
		return i.run(ctx, topic, paths)
	})
	c.addFlags(cmd.Flags())
	i.files.add(cmd.Flags())
	return orSymbol(cmd, c.run, c.app, "format", "chart", "since", "until")
}

func (c *importCommand) run(ctx context.Context, topic existing, paths []string) (err error) {
	o := c.files.options
	if o.Mapping, err = c.files.mapping.ParseCandles(); err == nil {
		err = o.Validate()
	}
	if err != nil {
		return usageError{err}
	}
	zone, err := live.Zone(ctx, topic.Topic, c.group)
	o.Zone, o.Stdin = cmp.Or(o.Zone, zone), interruptible{ctx, c.stdin}
	editor, total := live.NewEditor(topic.Topic, c.group), 0
	for i := 0; i < len(paths) && err == nil; i++ {
		var n int
		n, err = c.importFile(ctx, editor, paths[i], o)
		total += n
	}
	if err = cmp.Or(err, editor.Close(ctx)); total > 0 {
		c.say("Sent %s of %v to group %s, which stores those that have not aged out once it has handled the ticks so far.", report.Of(total, "candle"), c.interval, c.group)
	}
	return err
}

func (c *importCommand) importFile(ctx context.Context, editor *live.Editor, path string, o tickfile.Options) (int, error) {
	file, err := tickfile.OpenCandles(path, o)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	tellLayouts(c.note, file.Reader)
	defer c.noteReading(file.Reader)
	var readErr error
	n, err := editor.Import(ctx, c.interval, func() (symbol string, candle ticker.OHLCV, ok bool) {
		symbol, candle, readErr = file.NextCandle()
		return symbol, candle, readErr == nil
	})
	switch {
	case err != nil && readErr == nil && file.Counts().Ticks > 0:
		return n, file.At(err)
	case err != nil || errors.Is(readErr, io.EOF):
		return n, err
	}
	return n, readErr
}
