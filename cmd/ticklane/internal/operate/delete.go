package operate

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

type deleteCommand struct {
	*cli.App
	yes, plain bool
}

func newDeleteCommand(a *cli.App) *cobra.Command {
	c := &deleteCommand{App: a}
	group := &cobra.Command{
		Use:   "group",
		Short: "Delete --group, with its quotes, dead letters and outputs",
		Long: `Delete --group, with its quotes, dead letters and outputs. Its running members end
with an error. A competing group's Redis group goes too, even if it was adopted. So
do the groups that read its outputs, such as its notifiers: it names them first.`,
		Example: "  ticklane delete group --group workers",
		Args:    cli.Takes(0, 0),
		RunE:    a.OnTopic(c.deleteGroup),
	}
	topic := &cobra.Command{
		Use:     "topic",
		Short:   "Delete --topic, with its records and all of its groups",
		Example: "  ticklane delete topic --topic trial --plain --yes",
		Args:    cli.Takes(0, 0),
		RunE:    a.OnTopic(c.deleteTopic),
	}
	topic.Flags().BoolVar(&c.plain, "plain", false, "delete the plain stream too, which other programs may read")
	cmd := cli.Parent(&cobra.Command{Use: "delete", Short: "Delete a group or a topic"}, group, topic)
	cli.YesFlag(cmd.PersistentFlags(), &c.yes)
	return cmd
}

func (c *deleteCommand) deleteGroup(ctx context.Context, topic cli.Existing, _ []string) error {
	if err := c.CheckGroup(ctx, topic); err != nil {
		return err
	}
	what := fmt.Sprintf("group %q of topic %q", c.Group, c.Topic)
	c.warnOfReaders(ctx, topic, c.Group)
	return c.destroy(ctx, what, func() error { return topic.Admin.DeleteGroup(ctx, c.Group) })
}

func (c *deleteCommand) deleteTopic(ctx context.Context, topic cli.Existing, _ []string) error {
	what := fmt.Sprintf("topic %q and its groups, but not its plain stream", c.Topic)
	if c.plain {
		what = fmt.Sprintf("topic %q, its groups and its plain stream", c.Topic)
	}
	c.warnOfReaders(ctx, topic, "")
	return c.destroy(ctx, what, func() error { return topic.Admin.DeleteTopic(ctx, c.plain) })
}

// warnOfReaders does not fail, since what is damaged must remain deletable.
func (c *deleteCommand) warnOfReaders(ctx context.Context, topic cli.Existing, group string) {
	readers, err := topic.Admin.Readers(ctx, group)
	if len(readers) > 0 {
		c.Note("Warning: this also deletes %s on the outputs, with all that is unfinished there, and ends any live member:", report.Of(len(readers), "group"))
	}
	for _, r := range readers {
		c.Note("  %q on %s: %s, %s", r.Group, r.Output, report.Of(r.Members, "live member"), report.Of(r.Lag, "unfinished record"))
	}
	if err != nil {
		c.Note("Warning: this also deletes any groups on the outputs, which could not all be named: %v", err)
	}
}

func (c *deleteCommand) destroy(ctx context.Context, what string, remove func() error) error {
	if err := c.Confirm(ctx, c.yes, "Delete "+what+"?"); err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	c.Say("Deleted %s.", what)
	return nil
}
