package results

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/xhit/go-str2duration/v2"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/archiver"
)

// drainFlush is the most that --flush is with --drain, where no more ticks are waited for.
const drainFlush = 200 * time.Millisecond

type archiveCommand struct {
	*cli.App
	ownGroup, http string
	flush          time.Duration
	drain          bool
	options        []shard.Option
}

func newArchiveCommand(a *cli.App) *cobra.Command {
	c := &archiveCommand{App: a}
	cmd := &cobra.Command{
		Use:   "archive DIR",
		Short: "Write every tick to compressed CSV files, by day",
		Long: `Join a group that writes each of the topic's ticks exactly once to the files
DIR/date=YYYY-MM-DD/*.csv.zst, by the day in UTC on which it reached Redis. All members
of the group must share DIR. While the disk is full, the ticks wait in Redis.

replay DIR and verify DIR read the archive in each symbol's order, and DuckDB reads
the files as they are. The flags for tick files do not apply to an archive, and a missing
or damaged file is an error.

Plain entries are read by the topic's mapping, which evaluate --remap changes. A record
that is no tick becomes a dead letter. A killed writer holds the others up for 3 s.`,
		Example: `  ticklane archive /data/ticks
  ticklane archive --drain /data/ticks && ticklane verify /data/ticks
  ticklane status --group archive`,
		Args: cli.Takes(1, 1),
		RunE: a.Runs(c.run),
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.Var(flags.Parsed(&c.ownGroup, "archive", flags.SomeText), "group", "`NAME` of the archive's group; TICKLANE_GROUP does not apply")
	flags.IgnoreVariable(fs, "group")
	fs.Var(flags.Parsed(&c.flush, "30s", flushTime), "flush", "`TIME` for which a shard's ticks may wait to be written together, up to 1m")
	fs.BoolVar(&c.drain, "drain", false, "exit once the whole group has written what is stored now")
	fs.Var(cli.Option(&c.options, cli.StartingPoint, func(from shard.Option) shard.Option { return from }), "from", "`WHERE` a new group begins: start, now or a time (default start)")
	cli.NameFlag(fs, &c.options)
	cli.LeaseFlag(fs, &c.options)
	fs.Var(cli.Option(&c.options, flags.AtLeast(time.Millisecond), shard.WithIdempotencyWindow), "idempotency-window", "`TIME` in which a tick that repeats an event_id is dropped (default 1h)")
	cli.ReplicasFlag(fs, &c.WaitReplicas)
	cli.MonitorFlag(fs, &c.http)
	return cmd
}

func flushTime(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(text)
	if err != nil || d < 0 || d > time.Minute {
		return 0, errors.New("give a duration such as 500ms or 10s, of at most 1m")
	}
	return d, nil
}

func (c *archiveCommand) run(ctx context.Context, args []string) error {
	writer := archiver.Archiver{Dir: args[0], Flush: c.flush, Logger: c.Log}
	options := append([]shard.Option{shard.WithGrace(c.FinishTime())}, c.options...)
	if c.drain {
		writer.Flush, options = min(c.flush, drainFlush), append(options, shard.Drain())
	}
	return cli.UntilStopped(ctx, c.WithExisting(ctx, func(topic cli.Existing) error {
		return c.RunMember(ctx, cli.Member{HTTP: c.http, Drain: c.drain, Group: c.ownGroup, Kind: "tick"}, func(ctx context.Context, watching ...shard.Option) error {
			return writer.Run(ctx, topic.Topic, c.ownGroup, append(options, watching...)...)
		})
	}))
}
