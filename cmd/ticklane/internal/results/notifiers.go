package results

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/records"
)

// operations returns the commands that look after notifiers, which are groups on outputs.
func (c *notifyCommand) operations() []*cobra.Command {
	const noun = "dead letter"
	dead := cli.Parent(
		&cobra.Command{Use: "dead", Short: "List, retry or drop the records that --notifier could not deliver"},
		cli.ListCommand(c.App, &cobra.Command{Use: "list", Short: "Show each with its reason", Example: "  ticklane notify dead list --notifier webhook"}, c.deadLetters, content.DeadColumns,
			func(d admin.DeadLetter) content.DeadRow { return content.NewDeadResultRow(c.of, d) }),
		c.RemedyCommand(&cobra.Command{Use: "retry ID... | --all", Short: "Have a running notifier try them again", Example: "  ticklane notify dead retry --all"},
			cli.Remedy{Apply: c.onNotifier((*control.Admin).RetryDead), Noun: noun, Done: "Queued %s for the notifier."}),
		c.RemedyCommand(&cobra.Command{Use: "drop ID... | --all", Short: "Delete them, and let any owner or symbol that they hold go on", Example: "  ticklane notify dead drop 10003-42"},
			cli.Remedy{Apply: c.onNotifier((*control.Admin).DropDead), Noun: noun, Done: "Dropped %s.", Warning: "Delete every dead letter of the notifier, for good?"}),
	)
	list := &cobra.Command{Use: "list", Short: "Show each notifier, or those of one output, and how far behind it is", Example: "  ticklane notify list"}
	notifiers := func(ctx context.Context, topic cli.Existing, visit func(NotifierRow) error) error {
		return c.notifiers(ctx, topic, list.Flags().Changed("of"), visit)
	}
	cli.ListCommand(c.App, list, notifiers, notifierColumns, func(r NotifierRow) NotifierRow { return r })
	return []*cobra.Command{list, dead, c.forgetCommand()}
}

// outputNames returns the outputs on which a notifier may be a group.
func outputNames(of string) []string {
	switch of {
	case records.Alerts:
		return []string{of, records.Owners}
	case "quotes": // an evaluator's, or another group's
		return []string{of, records.Quotes}
	}
	return []string{of}
}

// byOwner reports whether an output is the second of alerts.
func byOwner(of, output string) bool { return of == records.Alerts && output == records.Owners }

// eachOutput visits the outputs that a notifier reads. It is an error if there is none.
func (c *notifyCommand) eachOutput(ctx context.Context, topic *control.Admin, of, notifier string, visit func(name string, output *control.Admin) error) error {
	missing := fmt.Errorf("notifier %q of the %s of group %q: %w", notifier, of, c.Group, shard.ErrNotFound)
	for _, name := range outputNames(of) {
		output, groups, err := c.openOutput(ctx, topic, name)
		if err == nil && slices.Contains(groups, notifier) {
			missing, err = nil, visit(name, output)
		}
		if err != nil {
			return err
		}
	}
	return missing
}

// openOutput returns an output with its groups, of which a missing one has none.
func (c *notifyCommand) openOutput(ctx context.Context, topic *control.Admin, name string) (*control.Admin, []string, error) {
	output, err := topic.Output(ctx, c.Group, name)
	if errors.Is(err, shard.ErrNotFound) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	groups, err := output.Groups(ctx)
	return output, groups, err
}

// ownedIDs is added to the first number in the ID of a dead letter of the owners' output, so that no other has the same.
const ownedIDs = 1_000_000_000_000_000_000

func (c *notifyCommand) deadLetters(ctx context.Context, topic cli.Existing, visit func(admin.DeadLetter) error) error {
	return c.eachOutput(ctx, topic.Admin, c.of, c.name(), func(name string, output *control.Admin) error {
		return output.Dead(ctx, c.name(), func(d admin.DeadLetter) error {
			if byOwner(c.of, name) {
				d.ID.Major += ownedIDs
			}
			return visit(d)
		})
	})
}

type deadRemedy = func(*control.Admin, context.Context, string, ...shard.ID) (int, error)

// onNotifier turns what is done to a group's dead letters on those of its notifier.
func (c *notifyCommand) onNotifier(apply deadRemedy) deadRemedy {
	return func(topic *control.Admin, ctx context.Context, _ string, ids ...shard.ID) (done int, err error) {
		err = c.eachOutput(ctx, topic, c.of, c.name(), func(name string, output *control.Admin) error {
			var own []shard.ID
			for _, id := range ids {
				if id.Major >= ownedIDs == byOwner(c.of, name) {
					own = append(own, shard.ID{Major: id.Major % ownedIDs, Minor: id.Minor})
				}
			}
			if len(own) == 0 && len(ids) > 0 {
				return nil
			}
			n, err := apply(output, ctx, c.name(), own...)
			done += n
			return err
		})
		return done, err
	}
}

func (c *notifyCommand) forgetCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     "forget NOTIFIER",
		Short:   "Delete a notifier, so that nothing is kept for it",
		Example: "  ticklane notify forget stream:price-alerts",
		Args:    cli.Takes(1, 1),
		RunE: c.OnTopic(func(ctx context.Context, topic cli.Existing, args []string) error {
			err := c.Confirm(ctx, yes, fmt.Sprintf("Delete notifier %q, which will not deliver what it has yet to?", args[0]))
			if err == nil {
				err = c.eachOutput(ctx, topic.Admin, c.of, args[0], func(_ string, output *control.Admin) error { return output.DeleteGroup(ctx, args[0]) })
			}
			if err == nil {
				c.Say("Deleted notifier %q.", args[0])
			}
			return err
		}),
	}
	cli.YesFlag(cmd.Flags(), &yes)
	return cmd
}
