package results

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/settings"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

type importCommand struct {
	*candlesCommand
	files feed.FileFlags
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
	cmd.RunE = c.OnTopic(func(ctx context.Context, topic cli.Existing, paths []string) error {
		if !cmd.Flags().Changed("interval") {
			return cli.Usagef("give the length of the files' candles, as in --interval 1d")
		}
		return i.run(ctx, topic, paths)
	})
	c.addFlags(cmd.Flags())
	i.files.Add(cmd.Flags())
	cmd.Flag("input-tz").Usage = "`ZONE` of the times that name none (default the group's)"
	return orSymbol(cmd, c.run, c.App, "format", "chart", "since", "until")
}

func (c *importCommand) run(ctx context.Context, topic cli.Existing, paths []string) (err error) {
	o := c.files.Options
	if o.Mapping, err = c.files.Mapping.ParseCandles(); err == nil {
		err = o.Validate()
	}
	if err != nil {
		return cli.Usage(err)
	}
	zone, err := settings.Zone(ctx, topic.Topic, c.Group)
	o.Zone, o.Stdin = cmp.Or(o.Zone, zone), c.Input(ctx)
	editor, total := live.NewEditor(topic.Topic, c.Group), 0
	for i := 0; i < len(paths) && err == nil; i++ {
		var n int
		n, err = c.importFile(ctx, editor, paths[i], o)
		total += n
	}
	err = cmp.Or(err, editor.Close(ctx))
	if total > 0 {
		c.Say("Sent %s of %v to group %s, which stores those that have not aged out once it has handled the ticks so far.", report.Of(total, "candle"), c.interval, c.Group)
	}
	return err
}

func (c *importCommand) importFile(ctx context.Context, editor *live.Editor, path string, o tickfile.Options) (int, error) {
	file, err := tickfile.OpenCandles(path, o)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	feed.TellLayouts(c.Note, file.Reader)
	defer feed.NoteReading(c.App, file.Reader)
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
