package operate

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/overview"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

func newTopicsCommand(a *cli.App) *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "topics",
		Short: "List this Redis's topics and their groups",
		Long: `List each group of each topic, with its health, its live members, the records that it has yet to finish
and its dead letters. The health is the first that fits of stopped, paused, behind (by 5 s),
troubled (dead letters or lost records), silent (for 60 s) and live.

A topic of an earlier release appears once it has been upgraded.`,
		Example: "  ticklane topics\n  ticklane topics --format json | jq 'select(.lag > 0)'",
		Args:    cli.Takes(0, 0),
		RunE: a.Runs(func(ctx context.Context, _ []string) error {
			return a.WithRedis(ctx, func(rdb redis.UniversalClient) error {
				rows, err := overview.Topics(ctx, rdb)
				if len(rows) == 0 && err == nil {
					a.Note("This Redis has no topic.")
				}
				return errors.Join(report.Write(a.Stdout, format, overview.TopicColumns, rows), err)
			})
		}),
	}
	cli.FormatFlag(cmd.Flags(), &format)
	return cmd
}
