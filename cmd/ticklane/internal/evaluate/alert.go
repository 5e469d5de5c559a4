package evaluate

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
)

func alertCommand(a *cli.App) *cobra.Command {
	return cli.Parent(&cobra.Command{
		Use:   "alert",
		Short: "Add, list or remove alert rules, and print what fired",
		Long: `A rule belongs to one symbol and one group. It travels with that symbol's ticks, so
it takes effect once a member has handled the ticks before it, and it fires exactly
once through any crash.`,
	}, newAlertAddCommand(a), alertListCommand(a), alertGetCommand(a), newAlertRemoveCommand(a), newAlertFiredCommand(a))
}

func alertListCommand(a *cli.App) *cobra.Command {
	var format report.Format
	var limit int
	var from committed.RuleCursor
	var owner string
	cmd := &cobra.Command{
		Use:     "list [SYMBOL...]",
		Short:   "Print a page of the rules that are in effect, by symbol and ID",
		Example: "  ticklane alert list BBCA\n  ticklane alert list --owner ana\n  ticklane alert list --limit 100000 --format json > rules.jsonl",
		RunE: a.OnTopic(func(ctx context.Context, topic cli.Existing, symbols []string) error {
			rules, next, err := committed.OwnedRules(ctx, topic.Topic, a.Group, owner, from, limit, symbols...)
			if err != nil {
				return err
			}
			if next != (committed.RuleCursor{}) {
				defer a.Note("There are more than these %s: the next page is --cursor %v", report.Count(limit), next)
			}
			return report.Write(a.Stdout, format, ticker.RuleColumns(), rules)
		}),
	}
	fs := cmd.Flags()
	fs.Var(flags.Parsed(&limit, "1000", flags.Between(1, 1_000_000)), "limit", "list at most `N`")
	fs.Var(flags.Parsed(&from, "", committed.ParseRuleCursor), "cursor", "go on from the `CURSOR` that the page before gave")
	ownerFlag(fs, &owner, "only the rules of this `USER`")
	cli.FormatFlag(fs, &format)
	return cmd
}

// ownerFlag has no variable, which would silently narrow a list or widen a removal.
func ownerFlag(fs *pflag.FlagSet, dst *string, usage string) {
	fs.Var(flags.Parsed(dst, "", flags.SomeText), "owner", usage)
	flags.IgnoreVariable(fs, "owner")
}

func alertGetCommand(a *cli.App) *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:     "get SYMBOL ID",
		Short:   "Print one rule, if it is in effect",
		Example: "  ticklane alert get BBCA take-profit",
		Args:    cli.Takes(2, 2),
		RunE: a.OnTopic(func(ctx context.Context, topic cli.Existing, args []string) error {
			rule, err := committed.Rule(ctx, topic.Topic, a.Group, args[0], args[1])
			if err != nil {
				return err
			}
			return report.Write(a.Stdout, format, ticker.RuleColumns(), []ticker.Rule{rule})
		}),
	}
	cli.FormatFlag(cmd.Flags(), &format)
	return cmd
}
