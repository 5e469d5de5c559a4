package feed

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/live"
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

Replaying a file of the same name again publishes only what is missing, whether the
last replay finished, was interrupted or met a bad row, or the file has grown.
Stdin and pipes cannot be resumed. A file is remembered by its name without the folder,
several files by the set of their names, and an archive by its folder's name. The replay
is refused if the ticks published before are no longer the first ones, or --plain differs.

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
	ticks, err := c.files.Open(paths, c.Input(ctx))
	if err != nil {
		return err
	}
	defer ticks.Close()
	if c.dry {
		return c.dryRun(ctx, ticks)
	}
	TellLayouts(c.Note, ticks)
	pacer := c.pacer()
	if c.speed > 0 {
		pacer = pace.New(pace.Speed(c.speed))
	}
	source := sourceName(paths)

	return c.WithTopic(ctx, c.TopicFlags, func(topic *shard.Topic) error {
		pub, err := c.resume(ctx, topic, source)
		if err != nil {
			return err
		}
		err = publish(ctx, c.App, FileFeed(ticks, pacer), pub)
		if errors.Is(err, shard.ErrSourceChanged) {
			return fmt.Errorf("%w\nthe ticks published from a file named %s are not its first ones now: "+
				"give the same flags as then, or add --again to publish all of it regardless", err, filepath.Base(paths[0]))
		}
		NoteReading(c.App, ticks)
		if counts := pub.Counts(); counts != (shard.Counts{}) {
			c.summarize(counts, err == nil, source != "")
		}
		return err
	})
}

func (c *replayCommand) resume(ctx context.Context, topic *shard.Topic, source string) (*live.Publisher, error) {
	if source == "" {
		return c.publisher(topic), nil
	}
	if c.again {
		if err := topic.ForgetSource(ctx, source); err != nil {
			return nil, err
		}
	}
	return c.publisher(topic, shard.FromSource(source)), nil
}

func (c *replayCommand) summarize(counts shard.Counts, finished, resumable bool) {
	published := fmt.Sprintf("Published %s to %s", report.Of(counts.Stored, "tick"), c.Topic)
	if !finished {
		published += " before stopping"
	}
	switch {
	case counts.Skipped == 0:
		c.Say("%s.", published)
	case counts.Stored == 0 && finished:
		c.Say("Nothing to publish: %s has the %s already. --again publishes them once more.", c.Topic, report.Of(counts.Skipped, "tick"))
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

// sourceName identifies files and folders by their names, wherever they lie and in any
// order. It is "" if one is a pipe, whose name says nothing of its content.
func sourceName(paths []string) string {
	var names []string
	for _, path := range paths {
		// A link such as /dev/stdin can lead to a regular file.
		info, err := os.Stat(path)
		if abs, absErr := filepath.Abs(path); path != cli.StdPath && err == nil && absErr == nil && info.IsDir() {
			names = append(names, filepath.Base(abs)+"/")
			continue
		}
		if path == cli.StdPath || strings.HasPrefix(path, "/dev/fd/") || path == "/dev/stdin" || err != nil || !info.Mode().IsRegular() {
			return ""
		}
		names = append(names, filepath.Base(path))
	}
	slices.Sort(names)
	return fmt.Sprintf("replay:%x", sha256.Sum256([]byte(strings.Join(names, "/"))))
}
