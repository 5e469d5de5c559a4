package evaluate

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	// ofMode has the flags that apply in one mode only.
	ofMode map[string]*modeFlags

	mode, onDead string
	http         string
	from         shard.Option
	drain, adopt bool
}

type modeFlags struct {
	names   []string
	options []shard.Option
}

// addModeFlag adds a flag that is refused in the other mode, where its variable is ignored.
func addModeFlag[T any](c *groupFlags, mode, name string, parse flags.Parser[T], with func(T) shard.Option, usage string) {
	own := c.ofMode[mode]
	own.names = append(own.names, name)
	c.flags.Var(cli.Option(&own.options, parse, with), name, mode+": "+usage)
}

func (c *groupFlags) addMemberFlags(fs *pflag.FlagSet) {
	c.flags, c.ofMode = fs, map[string]*modeFlags{Ordered: {}, Competing: {}}
	fs.Var(flags.Choice(&c.mode, Ordered, Competing), "mode", "`MODE` of the group: ordered or competing")
	cli.NameFlag(fs, &c.options)
	fs.Var(flags.Parsed(&c.from, "start", cli.StartingPoint), "from", "`WHERE` a new group begins: start, now, a plain entry's ID or a time such as 2025-02-21T09:00:00+07:00")
	fs.BoolVar(&c.adopt, "adopt", false, "take over the Redis group of this name: its pending entries, and then those that it has yet to read")
	fs.BoolVar(&c.drain, "drain", false, "exit once the whole group has handled what is stored now; the status is 1 if any of that stays held")
	cli.LeaseFlag(fs, &c.options)
	addModeFlag(c, Ordered, "commit-every", flags.AtLeast(0), shard.WithCommitEvery, "`TIME` for which work that nothing waits for may stay uncommitted (default 100ms)")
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
	c.ofMode[Ordered].names = append(c.ofMode[Ordered].names, "on-dead")
}

func (c *groupFlags) addCompetingFlags() {
	addModeFlag(c, Competing, "count", flags.Between(1, 10_000), shard.WithCount, "read `N` entries at once (default 100)")
	addModeFlag(c, Competing, "block", flags.AtLeast(time.Millisecond), shard.WithBlock, "`TIME` to wait for new entries (default 250ms)")
	addModeFlag(c, Competing, "claim-after", flags.AtLeast(100*time.Millisecond), shard.ClaimAfter, "`TIME` after which a silent consumer's entries are taken (default 30s)")
}

func (c *groupFlags) memberOptions(grace time.Duration) []shard.Option {
	options := slices.Concat([]shard.Option{c.from, shard.WithGrace(grace)}, c.options, c.ofMode[c.mode].options)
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

// check refuses flags that do not go together.
func (c *groupFlags) check() error {
	for mode, other := range c.ofMode {
		for _, name := range other.names {
			if mode != c.mode && flags.Typed(c.flags, name) {
				return fmt.Errorf("--%s is for %s groups, and --mode is %s", name, mode, c.mode)
			}
		}
	}
	switch {
	case c.adopt && flags.Typed(c.flags, "from"):
		return errors.New("--from does not go with --adopt, which begins where the Redis group has come")
	case c.mapping == live.Mapping{Replace: true}:
		return errors.New("--remap needs --fields or --where, or another flag of the mapping; an empty one restores the default")
	}
	return c.mapping.Validate()
}

// join checks f, and runs a member on --topic.
func join(ctx context.Context, a *cli.App, f *groupFlags, run func(*shard.Topic) error) error {
	if err := f.check(); err != nil {
		return cli.Usage(err)
	}
	err := a.WithTopic(ctx, f.TopicFlags, run)
	switch {
	case errors.Is(err, context.Canceled):
		return nil // stopped before it had joined, with nothing in flight
	case errors.Is(err, shard.ErrForeignConsumers):
		return fmt.Errorf("%w: use another --group to run beside them, or --adopt to share their entries", err)
	case errors.Is(err, shard.ErrRedisGroup):
		return fmt.Errorf("%w: give --adopt to go on from where that has come, or another --group to begin anew, with --from to say where", err)
	}
	return err
}
