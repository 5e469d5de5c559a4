package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

type alertFiredCommand struct {
	*app
	follow bool
	since  moment
	format report.Format
}

func (a *app) alertFiredCommand() *cobra.Command {
	c := &alertFiredCommand{app: a}
	cmd := &cobra.Command{
		Use:   "fired",
		Short: "Print the alerts that have fired",
		Long: `Print the fired alerts that the topic still retains, in order for each symbol. That
is an hour's worth unless retain says otherwise, and all that a notifier has yet to
deliver. Printing them does not consume them.`,
		Example: "  ticklane alert fired\n  ticklane alert fired --follow --since 1s --format json",
		Args:    takes(0, 0),
		RunE:    a.onTopic(c.run),
	}
	fs := cmd.Flags()
	fs.BoolVar(&c.follow, "follow", false, "wait for more, until Ctrl-C")
	fs.Var(parsed(&c.since, "", parseMoment), "since", "only those that fired at or after `TIME`, or in the last duration such as 10m")
	formatFlag(fs, &c.format)
	return cmd
}

func (c *alertFiredCommand) run(ctx context.Context, topic existing, _ []string) error {
	zone, err := live.Zone(ctx, topic.Topic, c.group)
	if err != nil {
		return err
	}
	printer := report.NewPrinter[ticker.Alert](c.stdout, c.format, ticker.AlertColumns())
	err = printStream(ctx, printer, func(ctx context.Context, emit func(ticker.Alert) error) error {
		return live.Fired(ctx, topic.Topic, c.group, c.since.in(zone), c.follow, func(a ticker.Alert) error {
			if c.format == report.Table {
				a.Time = a.Time.In(zone)
			}
			return emit(a)
		})
	})
	if c.follow {
		return untilStopped(ctx, err)
	}
	return cmp.Or(err, ctx.Err())
}
