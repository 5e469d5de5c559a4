package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

func (a *app) alertCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "alert",
		Short: "Add, list or remove alert rules, and print what fired",
		Long: `A rule belongs to one symbol and one group. It travels with that symbol's ticks, so
it takes effect once a member has handled the ticks before it, and it fires exactly
once through any crash.`,
	}, a.alertAddCommand(), a.alertListCommand(), a.alertGetCommand(), a.alertRemoveCommand(), a.alertFiredCommand())
}

func (a *app) alertListCommand() *cobra.Command {
	var format report.Format
	var limit int
	var from live.Cursor
	var owner string
	cmd := &cobra.Command{
		Use:     "list [SYMBOL...]",
		Short:   "Print a page of the rules that are in effect, by symbol and ID",
		Example: "  ticklane alert list BBCA\n  ticklane alert list --owner ana\n  ticklane alert list --limit 100000 --format json > rules.jsonl",
		RunE: a.onTopic(func(ctx context.Context, topic existing, symbols []string) error {
			rules, next, err := live.OwnedRules(ctx, topic.Topic, a.group, owner, from, limit, symbols...)
			if err != nil {
				return err
			}
			if next != (live.Cursor{}) {
				defer a.note("There are more than these %s: the next page is --cursor %v", report.Count(limit), next)
			}
			return report.Write(a.stdout, format, ticker.RuleColumns(), rules)
		}),
	}
	fs := cmd.Flags()
	fs.Var(parsed(&limit, "1000", between(1, 1_000_000)), "limit", "list at most `N`")
	fs.Var(parsed(&from, "", live.ParseCursor), "cursor", "go on from the `CURSOR` that the page before gave")
	ownerFlag(fs, &owner, "only the rules of this `USER`")
	formatFlag(fs, &format)
	return cmd
}

// ownerFlag has no variable, which would silently narrow a list or widen a removal.
func ownerFlag(fs *pflag.FlagSet, dst *string, usage string) {
	fs.Var(parsed(dst, "", someText), "owner", usage)
	ignoreVariable(fs, "owner")
}

func (a *app) alertGetCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:     "get SYMBOL ID",
		Short:   "Print one rule, if it is in effect",
		Example: "  ticklane alert get BBCA take-profit",
		Args:    takes(2, 2),
		RunE: a.onTopic(func(ctx context.Context, topic existing, args []string) error {
			rule, err := live.Rule(ctx, topic.Topic, a.group, args[0], args[1])
			if err != nil {
				return err
			}
			return report.Write(a.stdout, format, ticker.RuleColumns(), []ticker.Rule{rule})
		}),
	}
	formatFlag(cmd.Flags(), &format)
	return cmd
}
