package operate

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/settings"
)

type rewindCommand struct {
	*cli.App
	to                      flags.Moment
	keepStates, dryRun, yes bool
}

func newRewindCommand(a *cli.App) *cobra.Command {
	c := &rewindCommand{App: a}
	cmd := &cobra.Command{
		Use:   "rewind --to start|TIME",
		Short: "Move a paused group back, to handle records again",
		Long: `Move a paused group back to the records that reached Redis since a time, or to the start
of what is retained. It refuses a time whose records are gone. It says first what
will be repeated. If it is interrupted, run it again before resume. In an ordered
group a plain entry counts from when it was routed, which is later if no member was running.

The group's states, rows and timers are deleted, unless --keep-states is given. For the
evaluator those are its quotes, candles and rules. Dead letters stay, and so does all
that the group has emitted, which it will emit again. A time before the last reshard is refused.`,
		Example: "  ticklane pause\n  ticklane rewind --to 2h\n  ticklane resume",
		Args:    cli.Takes(0, 0),
		RunE:    a.OnTopic(c.run),
	}
	fs := cmd.Flags()
	fs.Var(flags.Parsed(&c.to, "", startOrMoment), "to", "start, or a `TIME` such as 2025-02-21T09:00 in the group's zone, or how long ago")
	fs.BoolVar(&c.keepStates, "keep-states", false, "keep the states, rows and timers, so that the records apply to them again")
	fs.BoolVar(&c.dryRun, "dry-run", false, "only say what would happen")
	cli.YesFlag(fs, &c.yes)
	return cmd
}

func startOrMoment(text string) (flags.Moment, error) {
	if text == "start" {
		return func(*time.Location) time.Time { return time.Time{} }, nil
	}
	return flags.ParseMoment(text)
}

func (c *rewindCommand) run(ctx context.Context, topic cli.Existing, _ []string) error {
	zone, err := settings.Zone(ctx, topic.Topic, c.Group)
	if err != nil {
		return err
	}
	r := control.Rewind{To: c.to.In(zone), KeepStates: c.keepStates, DryRun: true}
	if c.to == nil {
		return cli.Usagef("say how far: --to start, or --to TIME")
	} else if r.To.After(time.Now()) {
		return cli.Usagef("--to is in the future: %s", r.To.Format(time.RFC3339))
	}
	plan, err := topic.Admin.Rewind(ctx, c.Group, r)
	if err != nil {
		return err
	}
	c.describe(plan)
	if c.dryRun {
		return nil
	}
	if err := c.Confirm(ctx, c.yes, fmt.Sprintf("Rewind group %q?", c.Group)); err != nil {
		return err
	}
	r.DryRun = false
	if _, err := topic.Admin.Rewind(ctx, c.Group, r); err != nil {
		return err
	}
	c.Say("Rewound group %s. It stays paused until: ticklane resume", c.Group)
	return nil
}

func (c *rewindCommand) describe(plan control.Rewound) {
	states := "Its states, rows and timers are deleted."
	if c.keepStates {
		states = "They apply to the present states a second time."
	}
	c.Say("Group %s will handle %s again. %s", c.Group, report.Of(plan.Records, "record"), states)
	if plan.Partial && !c.keepStates {
		c.Say("Earlier records are no longer retained, so the new states will lack them.")
	} else if !c.keepStates && !c.to.In(time.UTC).IsZero() {
		c.Say("The new states will lack all that came before that time, which for the evaluator includes rules and candles.")
	}
	for _, name := range plan.Outputs {
		c.Say("Output %q keeps what it has, and its readers will get again what those records emit.", name)
	}
	for _, name := range plan.Topics {
		c.Say("Topic %q will get again what those records emit to it.", name)
	}
	c.Say("What the handler does outside Redis is repeated too.")
}
