package results

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

func (c *quotesCommand) resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset SYMBOL...",
		Short: "Forget the quotes of some symbols, so that the next tick begins anew",
		Long: `Have the group forget a symbol's quote, as after a wrong stamp that makes all other
ticks late. Its candles and rules stay, and its next tick is its first.

To print the symbol that is named reset, give it alone or after --.`,
		Example: "  ticklane quotes reset BBCA",
		RunE: c.OnTopic(func(ctx context.Context, topic cli.Existing, symbols []string) error {
			if c.watch || c.format != report.Table { // which only a list of symbols has
				return c.run(ctx, topic, append([]string{"reset"}, symbols...))
			}
			known, err := live.Quotes(ctx, topic.Topic, c.Group, symbols...)
			if err != nil {
				return err
			}
			names := report.Rows(known, func(q ticker.Quote) string { return q.Symbol })
			for _, symbol := range symbols {
				if !slices.Contains(names, symbol) {
					return fmt.Errorf("group %q has no quote of %s; nothing was reset", c.Group, symbol)
				}
			}
			editor := live.NewEditor(topic.Topic, c.Group)
			if err := cmp.Or(editor.Reset(ctx, names...), editor.Close(ctx)); err != nil {
				return err
			}
			c.Say("Group %s forgets the quote of %s once it has handled the ticks so far.", c.Group, strings.Join(names, ", "))
			return nil
		}),
	}
	c.addFlags(cmd.Flags())
	return orSymbol(cmd, c.run, c.App, "format", "watch", "sort", "prefix", "limit")
}
