package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

// A Lister visits a group's dead letters or pending entries.
type Lister[Item any] func(ctx context.Context, topic Existing, visit func(Item) error) error

// OfGroup lists what a method of Admin visits for --group.
func OfGroup[Item any](a *App, list func(*control.Admin, context.Context, string, func(Item) error) error) Lister[Item] {
	return func(ctx context.Context, topic Existing, visit func(Item) error) error {
		return list(topic.Admin, ctx, a.Group, visit)
	}
}

// ErrEnough ends a visit early.
var ErrEnough = errors.New("the list is full")

// ListCommand makes cmd print what list visits, up to --limit.
func ListCommand[Item any, R report.Row](a *App, cmd *cobra.Command, list Lister[Item], columns []string, row func(Item) R) *cobra.Command {
	var format report.Format
	var limit int
	FormatFlag(cmd.Flags(), &format)
	cmd.Flags().Var(flags.Parsed(&limit, "1000", flags.Between(1, 1_000_000)), "limit", "list at most `N`")

	cmd.Args = Takes(0, 0)
	cmd.RunE = a.OnTopic(func(ctx context.Context, topic Existing, _ []string) error {
		var rows []R
		err := list(ctx, topic, func(item Item) error {
			if len(rows) == limit {
				return ErrEnough
			}
			rows = append(rows, row(item))
			return nil
		})
		if errors.Is(err, ErrEnough) {
			defer a.Note("There are more than these %s: raise --limit to see them.", report.Count(limit))
		} else if err != nil {
			return err
		}
		return report.Write(a.Stdout, format, columns, rows)
	})
	return cmd
}

// A Remedy is something done to the dead letters or pending entries that the
// arguments name, or to --all of them.
type Remedy struct {
	Apply func(a *control.Admin, ctx context.Context, group string, ids ...shard.ID) (int, error)
	Noun  string
	// Done reports the result, with a %s for so many of the noun.
	Done string
	// Warning, if set, is a question to ask before --all.
	Warning string
}

// RemedyCommand makes cmd carry out r.
func (a *App) RemedyCommand(cmd *cobra.Command, r Remedy) *cobra.Command {
	var all, yes bool
	cmd.Flags().BoolVar(&all, "all", false, "every "+r.Noun+" of the group")
	if r.Warning != "" {
		YesFlag(cmd.Flags(), &yes)
	}
	cmd.RunE = a.Runs(func(ctx context.Context, args []string) error {
		if all == (len(args) > 0) {
			return Usagef("give either IDs from the list, or --all")
		}
		ids, err := parseIDs(args)
		if err != nil {
			return Usage(err)
		}
		return a.WithExisting(ctx, func(topic Existing) error {
			if all && r.Warning != "" {
				if err := a.Confirm(ctx, yes, r.Warning); err != nil {
					return err
				}
			}
			n, err := r.Apply(topic.Admin, ctx, a.Group, ids...)
			if n > 0 || all && err == nil {
				a.Say(r.Done, report.Of(n, r.Noun))
			}
			if err == nil && n < len(ids) {
				return fmt.Errorf("group %q has no %s for %d of these IDs: %s", a.Group, r.Noun, len(ids)-n, strings.Join(args, " "))
			}
			return err
		})
	})
	return cmd
}

// parseIDs returns each ID once.
func parseIDs(texts []string) (ids []shard.ID, err error) {
	ids = make([]shard.ID, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		ids[i], err = shard.ParseID(texts[i])
	}
	slices.SortFunc(ids, shard.ID.Compare)
	return slices.Compact(ids), err
}
