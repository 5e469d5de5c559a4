package results

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/notify"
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
	list := cli.ListCommand(c.App, &cobra.Command{Use: "list", Short: "Show each notifier, and how far behind it is", Example: "  ticklane notify list"},
		c.notifiers, notifierColumns, func(r NotifierRow) NotifierRow { return r })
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
func (c *notifyCommand) byOwner(output string) bool {
	return c.of == records.Alerts && output == records.Owners
}

// eachOutput visits the outputs that a notifier reads. It is an error if there is none.
func (c *notifyCommand) eachOutput(ctx context.Context, topic *control.Admin, notifier string, visit func(name string, output *control.Admin) error) error {
	missing := fmt.Errorf("notifier %q of the %s of group %q: %w", notifier, c.of, c.Group, shard.ErrNotFound)
	for _, name := range outputNames(c.of) {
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
	return c.eachOutput(ctx, topic.Admin, c.name(), func(name string, output *control.Admin) error {
		return output.Dead(ctx, c.name(), func(d admin.DeadLetter) error {
			if c.byOwner(name) {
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
		err = c.eachOutput(ctx, topic, c.name(), func(name string, output *control.Admin) error {
			var own []shard.ID
			for _, id := range ids {
				if id.Major >= ownedIDs == c.byOwner(name) {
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
				err = c.eachOutput(ctx, topic.Admin, args[0], func(_ string, output *control.Admin) error { return output.DeleteGroup(ctx, args[0]) })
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

// A NotifierRow is a notifier as it is listed.
type NotifierRow struct {
	Notifier string `json:"notifier"`
	Members  int    `json:"members"`
	Lag      int64  `json:"lag"`
	Handled  int64  `json:"handled"`
	Dead     int64  `json:"dead"`
	// Stale are those of Handled that were dropped for their age.
	Stale int64 `json:"stale"`
}

var notifierColumns = []string{"notifier", "members", "lag", "handled", "dead", "stale"}

// Row implements [report.Row].
func (r NotifierRow) Row() []string {
	return []string{r.Notifier, report.Cell(r.Members), report.Cell(r.Lag), report.Cell(r.Handled), report.Cell(r.Dead), report.Cell(r.Stale)}
}

func (c *notifyCommand) notifiers(ctx context.Context, topic cli.Existing, visit func(NotifierRow) error) error {
	of, err := resolveOutput(ctx, topic, c.Group, c.of)
	if err != nil {
		return err
	}
	_, names, err := c.openOutput(ctx, topic.Admin, of)
	for i := 0; i < len(names) && err == nil; i++ {
		var row NotifierRow
		if row, err = c.describe(ctx, topic, names[i]); err == nil {
			err = visit(row)
		}
	}
	if err != nil {
		return err
	}
	return c.noteOthers(ctx, topic)
}

// noteOthers names the notifiers of the group's other outputs, for which Redis keeps records too.
func (c *notifyCommand) noteOthers(ctx context.Context, topic cli.Existing) error {
	readers, err := topic.Admin.Readers(ctx, c.Group)
	for _, r := range readers {
		switch output := path.Base(r.Output); {
		case slices.Contains(outputNames(c.of), output), output == records.Owners, strings.HasPrefix(output, "@"):
		case output == records.Quotes:
			c.Note("There is also %q, with --of quotes.", r.Group)
		default:
			c.Note("There is also %q, with --of %s.", r.Group, output)
		}
	}
	return err
}

func (c *notifyCommand) describe(ctx context.Context, topic cli.Existing, notifier string) (NotifierRow, error) {
	row := NotifierRow{Notifier: notifier}
	err := c.eachOutput(ctx, topic.Admin, notifier, func(name string, output *control.Admin) error {
		s, err := output.Status(ctx, notifier)
		if err != nil {
			return err
		}
		row.Members, row.Lag, row.Dead = max(row.Members, len(s.Members)), row.Lag+s.Lag, row.Dead+s.Dead
		if !c.byOwner(name) {
			row.Handled = s.Handled
		} else { // an owner's alert has passed the first output too
			row.Handled = max(0, row.Handled-s.Lag-s.Dead+s.Held)
		}
		stale, err := notify.Stale(ctx, topic.Topic, c.Group, name, notifier)
		row.Stale += stale
		return err
	})
	return row, err
}
