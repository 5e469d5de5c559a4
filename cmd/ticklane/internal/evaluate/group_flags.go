package evaluate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/live"
)

// The modes of a group.
const (
	Ordered   = "ordered"
	Competing = "competing"
)

// groupFlags are those of the commands that join a group on --topic: evaluate and run.
type groupFlags struct {
	cli.TopicFlags
	flags   *pflag.FlagSet
	mapping live.Mapping
	// options has one for each flag that was given, so the defaults are shard's.
	options []shard.Option

	mode, onDead string
	http         string
	from         shard.Option
	drain, adopt bool
}

func (c *groupFlags) addMemberFlags(fs *pflag.FlagSet) {
	c.flags = fs
	fs.Var(flags.Choice(&c.mode, Ordered, Competing), "mode", "`MODE` of the group: ordered or competing")
	fs.Var(cli.Option(&c.options, flags.SomeText, shard.WithName), "name", "`NAME` of this member (default the host's name and the process ID)")
	fs.Var(flags.Parsed(&c.from, "start", cli.StartingPoint), "from", "`WHERE` a new group begins: start, now or a time such as 2025-02-21T09:00:00+07:00")
	fs.BoolVar(&c.drain, "drain", false, "exit once the whole group has handled what is stored now; the status is 1 if any of that stays held")
	fs.Var(cli.Option(&c.options, flags.AtLeast(100*time.Millisecond), shard.WithLease), "lease", "`TIME` for which a frozen member keeps its shards (default 2s)")
	fs.Var(cli.Option(&c.options, flags.AtLeast(0), shard.WithCommitEvery), "commit-every", "ordered: `TIME` for which work that nothing waits for may stay uncommitted (default 100ms)")
	cli.MonitorFlag(fs, &c.http)
	c.Add(fs)
}

func (c *groupFlags) addEntryFlags(fs *pflag.FlagSet) {
	feed.MappingFlags(fs, &c.mapping)
	fs.BoolVar(&c.mapping.Replace, "remap", false, "replace those of the topic's mapping flags that are given, for running members too")
	fs.Var(cli.Option(&c.options, flags.AtLeast(time.Millisecond), shard.WithIdempotencyWindow), "idempotency-window", "`TIME` in which an entry that repeats an event_id is dropped (default 1h)")
}

// addFailureFlags takes the command's words for a record and a key.
func (c *groupFlags) addFailureFlags(fs *pflag.FlagSet, record, key string) {
	fs.Var(cli.Option(&c.options, flags.Between(1, 1_000_000), shard.WithAttempts), "attempts", "a "+record+" is a dead letter after `N` failures or deliveries (default 5)")
	fs.Var(flags.Choice(&c.onDead, "hold", "skip"), "on-dead", "ordered: the `POLICY` for a dead letter's "+key+", hold or skip")
}

func (c *groupFlags) addCompetingFlags(fs *pflag.FlagSet) {
	fs.Var(cli.Option(&c.options, flags.Between(1, 10_000), shard.WithCount), "count", "competing: read `N` entries at once (default 100)")
	fs.Var(cli.Option(&c.options, flags.AtLeast(time.Millisecond), shard.WithBlock), "block", "competing: `TIME` to wait for new entries (default 250ms)")
	fs.Var(cli.Option(&c.options, flags.AtLeast(100*time.Millisecond), shard.ClaimAfter), "claim-after", "competing: `TIME` after which a silent consumer's entries are taken (default 30s)")
	fs.BoolVar(&c.adopt, "adopt", false, "competing: join a Redis group that has other programs' consumers")
}

func (c *groupFlags) memberOptions(grace time.Duration) []shard.Option {
	options := append([]shard.Option{c.from, shard.WithGrace(grace)}, c.options...)
	addIf := func(wanted bool, o shard.Option) {
		if wanted {
			options = append(options, o)
		}
	}
	addIf(c.mode == Competing, shard.Competing())
	addIf(c.onDead == "skip", shard.SkipDead())
	addIf(c.drain, shard.Drain())
	addIf(c.adopt, shard.Adopt())
	return options
}

// join checks f, and runs a member on --topic.
func join(ctx context.Context, a *cli.App, f *groupFlags, run func(*shard.Topic) error) error {
	if f.mapping == (live.Mapping{Replace: true}) {
		return cli.Usagef("--remap needs --fields or --where, or another flag of the mapping; an empty one restores the default")
	}
	if f.mode == Competing && flags.Typed(f.flags, "commit-every") {
		return cli.Usagef("--commit-every is for ordered groups; a competing one commits every batch")
	}
	if err := f.mapping.Validate(); err != nil {
		return cli.Usage(err)
	}
	err := a.WithTopic(ctx, f.TopicFlags, run)
	switch {
	case errors.Is(err, context.Canceled):
		return nil // stopped before it had joined, with nothing in flight
	case errors.Is(err, shard.ErrForeignConsumers):
		return fmt.Errorf("%w: use another --group to run beside them, or --adopt to share their entries", err)
	}
	return err
}
