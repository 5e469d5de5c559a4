package feed

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

type replayCommand struct {
	*cli.App
	publishFlags
	files      FileFlags
	speed      float64
	again, dry bool
}

func newReplayCommand(a *cli.App) *cobra.Command {
	c := &replayCommand{App: a}
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Publish tick files",
		Long: `Publish the ticks of CSV or JSON files: plain, gzipped, zipped or in zstd, or - for
stdin. Columns are found by their usual names, and --dry-run shows how. Several files
are merged by time. A folder that archive wrote is read in each symbol's order.

A file that can be read in two ways is refused before anything is published, with the
flag for each reading. A pipe is judged by its beginning, and stops at a later doubt.

Each file counts once, alone or among others: a second replay publishes only what is missing,
whether the last one finished, was interrupted or met a bad row, or the file has grown. A file
is remembered by its name without folder and packing, and an archive by its days. The replay
is refused if the ticks published before are no longer the first ones, or --plain differs.
Stdin and pipes cannot be resumed.

--time-format knows %Y %y %m %d %e %j %b %B %a %A %H %I %M %S %p %z %Z %F %D %T %R, %f for a
fraction of any length, and %s for seconds since 1970, or with --date since midnight.`,
		Example: `  ticklane replay trades.csv.gz
  ticklane replay /data/ticks
  ticklane replay --dry-run --each data --fields price=p,size=v,time=T messages.jsonl
  ticklane replay --speed 10 --where Type=Trade reuters.csv
  ticklane replay --symbol BTCUSD --fields time=1,price=2,size=3 no-header.csv`,
		Args: cli.Takes(1, cli.Many),
		RunE: a.Runs(c.run),
	}
	fs := cmd.Flags()
	c.add(fs)
	c.files.Add(fs)
	fs.Var(flags.Parsed(&c.speed, "", flags.Amount), "speed", "follow the ticks' own times, `X` times as fast")
	fs.BoolVar(&c.again, "again", false, "publish every tick, whatever was published from this file before")
	fs.BoolVar(&c.dry, "dry-run", false, "read the files without Redis, and print their columns and first ticks")
	flags.IgnoreVariable(fs, "dry-run")
	cmd.MarkFlagsMutuallyExclusive("rate", "speed")
	return cmd
}

func (c *replayCommand) run(ctx context.Context, paths []string) error {
	in, err := c.files.Open(ctx, c.App, paths)
	if err != nil {
		return err
	}
	defer in.Close()
	if c.dry {
		return c.dryRun(ctx, in)
	}
	TellLayouts(c.Note, in.files)
	return c.WithRedis(ctx, func(rdb redis.UniversalClient) error {
		topic, err := c.OpenTopic(ctx, rdb, c.TopicFlags)
		if err != nil {
			return err
		}
		admin, err := control.Open(ctx, rdb, c.Topic)
		if err != nil {
			return err
		}
		r := replayer{replayCommand: c, topic: topic, admin: admin, pacer: c.pacer()}
		if c.speed > 0 {
			r.pacer = pace.New(pace.Speed(c.speed))
		}
		return r.replay(ctx, in, paths)
	})
}

func (c *replayCommand) summarize(counts shard.Counts, finished, resumable, several bool) {
	published := fmt.Sprintf("Published %s to %s", report.Of(counts.Stored, "tick"), c.Topic)
	if !finished {
		published += " before stopping"
	}
	switch {
	case counts.Skipped == 0:
		c.Say("%s.", published)
	case counts.Stored == 0 && finished:
		c.Say("Nothing to publish: %s has the %s already. --again publishes them once more.", c.Topic, report.Of(counts.Skipped, "tick"))
	case several:
		c.Say("%s; it had %s already.", published, report.Count(counts.Skipped))
	default:
		c.Say("%s; it had the first %s already.", published, report.Count(counts.Skipped))
	}
	switch {
	case finished:
	case resumable:
		c.Note("Replaying again, without --again, publishes only what is missing.")
	default:
		c.Note("Stdin and pipes cannot be resumed: replaying again publishes these ticks twice.")
	}
}
