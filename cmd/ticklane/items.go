package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// A lister visits a group's dead letters or pending entries.
type lister[Item any] func(ctx context.Context, topic existing, visit func(Item) error) error

// ofGroup lists what a method of Admin visits for --group.
func ofGroup[Item any](a *app, list func(*admin.Admin, context.Context, string, func(Item) error) error) lister[Item] {
	return func(ctx context.Context, topic existing, visit func(Item) error) error {
		return list(topic.admin, ctx, a.group, visit)
	}
}

var errEnough = errors.New("the list is full")

// listCommand makes cmd print what list visits, up to --limit.
func listCommand[Item any, R report.Row](a *app, cmd *cobra.Command, list lister[Item], columns []string, row func(Item) R) *cobra.Command {
	var format report.Format
	var limit int
	formatFlag(cmd.Flags(), &format)
	cmd.Flags().Var(parsed(&limit, "1000", between(1, 1_000_000)), "limit", "list at most `N`")

	cmd.Args = takes(0, 0)
	cmd.RunE = a.onTopic(func(ctx context.Context, topic existing, _ []string) error {
		var rows []R
		err := list(ctx, topic, func(item Item) error {
			if len(rows) == limit {
				return errEnough
			}
			rows = append(rows, row(item))
			return nil
		})
		if errors.Is(err, errEnough) {
			defer a.note("There are more than these %s: raise --limit to see them.", report.Count(limit))
		} else if err != nil {
			return err
		}
		return report.Write(a.stdout, format, columns, rows)
	})
	return cmd
}

// A remedy is something done to the dead letters or pending entries that the
// arguments name, or to --all of them.
type remedy struct {
	apply func(a *admin.Admin, ctx context.Context, group string, ids ...shard.ID) (int, error)
	noun  string
	// done reports the result, with a %s for so many of the noun.
	done string
	// warning, if set, is a question to ask before --all.
	warning string
}

// remedyCommand makes cmd carry out r.
func (a *app) remedyCommand(cmd *cobra.Command, r remedy) *cobra.Command {
	var all, yes bool
	cmd.Flags().BoolVar(&all, "all", false, "every "+r.noun+" of the group")
	if r.warning != "" {
		yesFlag(cmd.Flags(), &yes)
	}
	cmd.RunE = a.runs(func(ctx context.Context, args []string) error {
		if all == (len(args) > 0) {
			return usagef("give either IDs from the list, or --all")
		}
		ids, err := parseIDs(args)
		if err != nil {
			return usage(err)
		}
		return a.withExisting(ctx, func(topic existing) error {
			if all && r.warning != "" {
				if err := a.confirm(ctx, yes, r.warning); err != nil {
					return err
				}
			}
			n, err := r.apply(topic.admin, ctx, a.group, ids...)
			if n > 0 || all && err == nil {
				a.say(r.done, report.Of(n, r.noun))
			}
			if err == nil && n < len(ids) {
				return fmt.Errorf("group %q has no %s for %d of these IDs: %s", a.group, r.noun, len(ids)-n, strings.Join(args, " "))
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
