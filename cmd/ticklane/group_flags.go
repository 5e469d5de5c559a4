package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/live"
)

// The modes of a group.
const (
	ordered   = "ordered"
	competing = "competing"
)

// groupFlags are those of the commands that join a group on --topic: evaluate and run.
type groupFlags struct {
	topicFlags
	mapping live.Mapping
	// options has one for each flag that was given, so the defaults are shard's.
	options []shard.Option

	mode, onDead string
	http         string
	from         shard.Option
	drain, adopt bool
}

func (c *groupFlags) addMemberFlags(fs *pflag.FlagSet) {
	fs.Var(choice(&c.mode, ordered, competing), "mode", "`MODE` of the group: ordered or competing")
	fs.Var(option(&c.options, someText, shard.WithName), "name", "`NAME` of this member (default the host's name and the process ID)")
	fs.Var(parsed(&c.from, "start", startingPoint), "from", "`WHERE` a new group begins: start, now or a time such as 2025-02-21T09:00:00+07:00")
	fs.BoolVar(&c.drain, "drain", false, "exit once the whole group has caught up")
	fs.Var(option(&c.options, atLeast(100*time.Millisecond), shard.WithLease), "lease", "`TIME` for which a frozen member keeps its shards (default 2s)")
	monitorFlag(fs, &c.http)
	c.add(fs)
}

func (c *groupFlags) addEntryFlags(fs *pflag.FlagSet) {
	mappingFlags(fs, &c.mapping)
	fs.BoolVar(&c.mapping.Replace, "remap", false, "replace those of the topic's mapping flags that are given, for running members too")
	fs.Var(option(&c.options, atLeast(time.Millisecond), shard.WithIdempotencyWindow), "idempotency-window", "`TIME` in which an entry that repeats an event_id is dropped (default 1h)")
}

// addFailureFlags takes the command's words for a record and a key.
func (c *groupFlags) addFailureFlags(fs *pflag.FlagSet, record, key string) {
	fs.Var(option(&c.options, between(1, 1_000_000), shard.WithAttempts), "attempts", "a "+record+" is a dead letter after `N` failures or deliveries (default 5)")
	fs.Var(choice(&c.onDead, "hold", "skip"), "on-dead", "ordered: the `POLICY` for a dead letter's "+key+", hold or skip")
}

func (c *groupFlags) addCompetingFlags(fs *pflag.FlagSet) {
	fs.Var(option(&c.options, between(1, 10_000), shard.WithCount), "count", "competing: read `N` entries at once (default 100)")
	fs.Var(option(&c.options, atLeast(time.Millisecond), shard.WithBlock), "block", "competing: `TIME` to wait for new entries (default 250ms)")
	fs.Var(option(&c.options, atLeast(100*time.Millisecond), shard.ClaimAfter), "claim-after", "competing: `TIME` after which a silent consumer's entries are taken (default 30s)")
	fs.BoolVar(&c.adopt, "adopt", false, "competing: join a Redis group that has other programs' consumers")
}

func (c *groupFlags) memberOptions(grace time.Duration) []shard.Option {
	options := append([]shard.Option{c.from, shard.WithGrace(grace)}, c.options...)
	addIf := func(wanted bool, o shard.Option) {
		if wanted {
			options = append(options, o)
		}
	}
	addIf(c.mode == competing, shard.Competing())
	addIf(c.onDead == "skip", shard.SkipDead())
	addIf(c.drain, shard.Drain())
	addIf(c.adopt, shard.Adopt())
	return options
}

// join checks f, and runs a member on --topic.
func (a *app) join(ctx context.Context, f *groupFlags, run func(*shard.Topic) error) error {
	if f.mapping == (live.Mapping{Replace: true}) {
		return usagef("--remap needs --fields or --where, or another flag of the mapping; an empty one restores the default")
	}
	if err := f.mapping.Validate(); err != nil {
		return usage(err)
	}
	err := a.withTopic(ctx, f.topicFlags, run)
	switch {
	case errors.Is(err, context.Canceled):
		return nil // stopped before it had joined, with nothing in flight
	case errors.Is(err, shard.ErrForeignConsumers):
		return fmt.Errorf("%w: use another --group to run beside them, or --adopt to share their entries", err)
	}
	return err
}
