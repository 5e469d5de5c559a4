package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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

func mappingFlags(fs *pflag.FlagSet, m *live.Mapping) {
	fs.Var(parsed(&m.Fields, "", optional(anyText)), "fields", "`MAP` of a plain entry's fields, such as symbol=data.code,price=data.last (default the topic's)")
	fs.Var(parsed(&m.Where, "", optional(anyText)), "where", "keep the plain entries where each `CONDITION` holds, such as type=E,price>0 (default the topic's)")
	values := map[string]**string{
		"each": &m.Each, "price-scale": &m.PriceScale, "size-scale": &m.SizeScale, "date": &m.Date, "time-format": &m.TimeFormat, "symbol-case": &m.SymbolCase,
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fs.Var(parsed(values[name], "", optional(anyText)), name, mappingUsage[name])
	}
	fs.Var(parsed(&m.Zone, "", optional(anyText)), "input-tz", "`ZONE` of the plain entries' times that name none (default the topic's, or UTC)")
	ignoreVariable(fs, "input-tz")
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

// option returns a flag that adds to options when it is given.
func option[T any](options *[]shard.Option, parse parser[T], with func(T) shard.Option) pflag.Value {
	return parsed(options, "", func(text string) ([]shard.Option, error) {
		value, err := parse(text)
		return append(*options, with(value)), err
	})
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

func startingPoint(text string) (shard.Option, error) {
	switch text {
	case "start":
		return shard.From(time.Time{}), nil
	case "now":
		return shard.FromNow(), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil, errors.New("give start, now or a time such as 2025-02-21T09:00:00+07:00")
	}
	return shard.From(t), nil
}

// join checks f, and runs a member on --topic.
func (a *app) join(ctx context.Context, f *groupFlags, run func(*shard.Topic) error) error {
	if f.mapping == (live.Mapping{Replace: true}) {
		return usagef("--remap needs --fields or --where, or another flag of the mapping; an empty one restores the default")
	}
	if err := f.mapping.Validate(); err != nil {
		return usageError{err}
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
