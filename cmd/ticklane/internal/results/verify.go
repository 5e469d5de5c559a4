package results

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/verify"
)

type verifyCommand struct {
	*cli.App
	files  feed.FileFlags
	format report.Format
}

func newVerifyCommand(a *cli.App) *cobra.Command {
	c := &verifyCommand{App: a}
	cmd := &cobra.Command{
		Use:   "verify FILE...",
		Short: "Compare the group's quotes and candles with one sequential pass over tick files",
		Long: `Work out every quote and candle from the files, one tick after another, and compare
them with the group's. Wrong symbols are listed, and the exit status is then 1.

Give the files and flags that replay was given, once the group has caught up. The group
must have handled those ticks and no others. Imported candles are passed over. If a
symbol's ticks have no times, its time, late count and candles are not compared.`,
		Example: `  ticklane replay trades.csv && ticklane evaluate --drain && ticklane verify trades.csv
  ticklane generate --seed 7 --out - | ticklane verify -`,
		Args: cli.Takes(1, cli.Many),
		RunE: a.Runs(c.run),
	}
	c.files.Add(cmd.Flags())
	cli.FormatFlag(cmd.Flags(), &c.format)
	return cmd
}

func (c *verifyCommand) run(ctx context.Context, paths []string) error {
	ticks, err := c.files.Open(ctx, c.App, paths)
	if err != nil {
		return err
	}
	defer ticks.Close()
	return c.WithExisting(ctx, func(topic cli.Existing) error {
		pass, err := c.passOver(ctx, topic, ticks)
		if err != nil {
			return err
		}
		wrong, err := pass.Verify(ctx, topic.Topic, c.Group)
		if err != nil {
			return err
		}
		if len(wrong) > 0 {
			return c.reportWrong(ctx, topic, wrong)
		}
		say := c.Say
		if c.format != report.Table {
			say = c.Note
		}
		say("Verified: the quotes and candles of %s equal one sequential pass over %s.", report.Of(pass.Symbols(), "symbol"), report.Of(pass.Ticks(), "tick"))
		return nil
	})
}

func (c *verifyCommand) passOver(ctx context.Context, topic cli.Existing, ticks feed.Input) (*verify.Pass, error) {
	pass, err := verify.PassFor(ctx, topic.Topic, c.Group)
	if err != nil {
		return nil, err
	}
	_, err = feed.Pump(ctx, c.App, ticks.Source(), func(_ context.Context, t *ticker.Tick) error {
		pass.Add(*t)
		return nil
	})
	ticks.NoteSkipped(c.App)
	return pass, err
}

func (c *verifyCommand) reportWrong(ctx context.Context, topic cli.Existing, wrong []verify.Mismatch) error {
	rows := report.Rows(wrong, func(m verify.Mismatch) MismatchRow { return MismatchRow(m) })
	if err := report.Write(c.Stdout, c.format, []string{"symbol", "differences"}, rows); err != nil {
		return err
	}
	behind := ""
	if status, err := topic.Admin.Status(ctx, c.Group); err == nil && status.Lag > 0 {
		behind = fmt.Sprintf("; it is %s behind, so let it catch up first", report.Of(status.Lag, "record"))
	}
	return fmt.Errorf("group %q differs from the sequential pass in %s%s", c.Group, report.Of(len(wrong), "symbol"), behind)
}

// A MismatchRow is a wrong symbol as it is printed.
type MismatchRow verify.Mismatch

// Row implements [report.Row].
func (m MismatchRow) Row() []string {
	parts := report.Rows(m.Differences, func(d verify.Difference) string {
		return fmt.Sprintf("%s %s, expected %s", d.Field, report.OrDash(d.Actual), report.OrDash(d.Expected))
	})
	return []string{m.Symbol, strings.Join(parts, "; ")}
}
