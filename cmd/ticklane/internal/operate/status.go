package operate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/overview"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
)

const statusEvery = time.Second

type statusCommand struct {
	*cli.App
	format report.Format
	watch  bool
}

func newStatusCommand(a *cli.App) *cobra.Command {
	c := &statusCommand{App: a}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which shard is behind, and why",
		Long: `Show how far the group has come, the topic's load and other groups, and Redis's memory.
An ordered group lists each shard's owner; a competing one lists what each consumer
has handled and has pending. csv has that list alone.

Lag      Records that are unread, pending, parked, unrouted or in an outbox, and the age
         of the oldest, also if it is running or held.
Rate     What arrived a second, over the last five.
Length   Records that a shard retains, handled or not.
Parked   Records that wait behind a slow or failing one of their key. A call that was
         running at the last commit counts too.
Epoch    How often the shard has been taken.
Load     The busiest shard's rate over the mean. Under 100 records a second it goes by length.
Hot keys The most frequent keys among a busy shard's latest 1,000 or so records.
Holders  Groups and notifiers for which Redis keeps records, though they do not run.
Stopped  A shard is halted, or its records or due timers have waited for ten seconds
         without a commit. Keys that wait for a dead letter do not count.
Silence  The time since a record was last published to the topic, or else since that was
         created. Timers and changes of rules do not end it, but an entry that is filtered
         out or unreadable does. An entry whose producer chose its ID counts from when a
         member, a status or a scrape first saw it.`,
		Example: `  ticklane status --watch
  ticklane status --format json | jq .lag`,
		Args: cli.Takes(0, 0),
		RunE: a.OnTopic(c.run),
	}
	cli.FormatFlag(cmd.Flags(), &c.format)
	cmd.Flags().BoolVar(&c.watch, "watch", false, "look again every second, until Ctrl-C")
	return cmd
}

func (c *statusCommand) run(ctx context.Context, topic cli.Existing, _ []string) error {
	for again, first := time.Tick(statusEvery), true; ; first = false {
		o, err := overview.Read(ctx, topic.Admin, c.Topic, c.Group)
		switch {
		case c.watch && ctx.Err() != nil:
			return nil
		case err == nil:
			err = c.show(&o)
		case !first && !errors.Is(err, shard.ErrLost):
			c.Note("%v", err) // an outage is just when one watches
			err = nil
		}
		if err != nil || !c.watch {
			return err
		}
		select {
		case <-again:
		case <-ctx.Done():
			return nil
		}
	}
}

// show prints o, in place of the last one if a terminal is watching.
func (c *statusCommand) show(o *overview.Overview) error {
	if !c.watch || c.format != report.Table || !cli.IsTerminal(c.Stdout) {
		return o.Write(c.Stdout, c.format)
	}
	var text strings.Builder
	if err := o.Write(&text, c.format); err != nil {
		return err
	}
	const home, clearLine, clearBelow = "\x1b[H", "\x1b[K", "\x1b[J"
	screen, frame := c.Screen(), home
	lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	for _, line := range lines[:min(len(lines), screen.Height-1)] {
		frame += fmt.Sprintf("%s%.*s\n", clearLine, screen.Width, line)
	}
	_, err := fmt.Fprint(c.Stdout, frame, clearBelow)
	return err
}
