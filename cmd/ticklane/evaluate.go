package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// The modes of a group.
const (
	ordered   = "ordered"
	competing = "competing"
)

type evaluateCommand struct {
	*app
	topicFlags
	config live.Config
	// options has one for each flag that was given, so the defaults are shard's.
	options []shard.Option

	mode, onDead string
	http         string
	from         shard.Option
	drain, adopt bool
}

func (a *app) evaluateCommand() *cobra.Command {
	c := &evaluateCommand{app: a}
	cmd := &cobra.Command{
		Use:   "evaluate",
		Short: "Run one member of the fleet that keeps the quotes",
		Long: `Join a group and keep each symbol's quote. Start as many members as you like, and
stop or kill any of them: every tick counts once.

In ordered mode the members share the shards, so a symbol's ticks are handled in
order. Competing mode is a classic consumer group on the plain stream, where they
are not. A group keeps the --mode, --from, --tz and --session that it began with.

Both modes read what any client adds with
  XADD market-updates * symbol BBCA price 9875
or, for many ticks, with a field "ticks" that has the text of a CSV or JSON file.
--fields, --where and the flags after them are stored with the topic, and read other shapes.
With --remap, --where '' removes the filter.`,
		Example: `  ticklane evaluate --name pod-1 --tz Asia/Jakarta
  ticklane evaluate --drain
  ticklane evaluate --mode competing --group workers --count 10
  ticklane evaluate --fields symbol=data.code,price=data.last --where type=E`,
		Args: takes(0, 0),
		RunE: a.runs(c.run),
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	c.addMemberFlags(fs)
	c.addMarketFlags(fs)
	c.addFailureFlags(fs)
	c.addCompetingFlags(fs)
	return cmd
}

func (c *evaluateCommand) addMemberFlags(fs *pflag.FlagSet) {
	fs.Var(choice(&c.mode, ordered, competing), "mode", "`MODE` of the group: ordered or competing")
	fs.Var(option(&c.options, someText, shard.WithName), "name", "`NAME` of this member (default the host's name and the process ID)")
	fs.Var(parsed(&c.from, "start", startingPoint), "from", "`WHERE` a new group begins: start, now or a time such as 2025-02-21T09:00:00+07:00")
	fs.BoolVar(&c.drain, "drain", false, "exit once the whole group has caught up")
	fs.Var(option(&c.options, atLeast(100*time.Millisecond), shard.WithLease), "lease", "`TIME` for which a frozen member keeps its shards (default 2s)")
	fs.Var(option(&c.options, between(1, 4096), shard.WithConcurrency), "concurrency", "`N` symbols of a shard or a batch at once (default 1)")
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

func (c *evaluateCommand) addMarketFlags(fs *pflag.FlagSet) {
	m := &c.config.Mapping
	zoneFlag(fs, &c.config.Zone, "tz", "`ZONE` of the trading day (default the group's, or UTC)")
	t := &c.config.Time
	fs.Var(parsed(&t.Session, "", optional(ticker.ParseSession)), "session", "`HOURS` of the trading day in its zone, such as 09:30-16:00 (default the group's, or the whole day)")
	fs.Var(parsed(&t.Keeps, "", optional(ticker.ParseKeeps)), "candles", "`LIST` of the intervals to store and for how long, such as 5s:1h,1m:7d,1h:2y,1d:forever (default the group's, or "+ticker.DefaultKeeps().String()+")")
	fs.Var(parsed(&t.Late, "", optional(lateRule)), "late", "`RULE` for a tick of an earlier minute: revise its candle only, or also apply it as the last (default the group's, or revise)")
	fs.Var(parsed(&t.MaxAhead, "", optional(atLeast(0))), "max-ahead", "a tick more than this `TIME` past its storing is a dead letter; 0 is no limit (default the group's, or 24h)")
	fs.Var(parsed(&t.CloseAfter, "", optional(atLeast(ticker.MinCloseAfter))), "close-after", "`TIME` past its end and its last tick's storing at which a candle closes (default the group's, or 2s)")
	mappingFlags(fs, m)
	fs.BoolVar(&m.Replace, "remap", false, "replace those of the topic's mapping flags that are given, for running members too")
	fs.Var(option(&c.options, atLeast(time.Millisecond), shard.WithIdempotencyWindow), "idempotency-window", "`TIME` in which an entry that repeats an event_id is dropped (default 1h)")
	fs.Var(parsed(&c.config.Delay, "", atLeast(0)), "delay", "make each tick take this much `TIME` longer, in place of real work")
	fs.StringVar(&c.config.Trace, "trace", "", "copy the ticks of `SYMBOL`, as they are committed, to the group's output \"trace\"")
}

func (c *evaluateCommand) addFailureFlags(fs *pflag.FlagSet) {
	fs.Var(option(&c.options, atLeast(time.Millisecond), shard.WithTimeout), "timeout", "`TIME` after which handling a tick has failed (default 30s)")
	fs.Var(option(&c.options, between(1, 1_000_000), shard.WithAttempts), "attempts", "a tick is a dead letter after `N` failures or deliveries (default 5)")
	fs.Var(choice(&c.onDead, "hold", "skip"), "on-dead", "ordered: the `POLICY` for a dead letter's symbol, hold or skip")
}

func (c *evaluateCommand) addCompetingFlags(fs *pflag.FlagSet) {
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

func (c *evaluateCommand) memberOptions() []shard.Option {
	options := append([]shard.Option{c.from, shard.WithGrace(c.finishTime())}, c.options...)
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

func lateRule(text string) (ticker.LateRule, error) {
	rule, known := map[string]ticker.LateRule{"revise": ticker.ReviseLate, "apply": ticker.ApplyLate}[text]
	if !known {
		return rule, errors.New("give revise or apply")
	}
	return rule, nil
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

func (c *evaluateCommand) run(ctx context.Context, _ []string) error {
	m := c.config.Mapping
	if m == (live.Mapping{Replace: true}) {
		return usagef("--remap needs --fields or --where, or another flag of the mapping; an empty one restores the default")
	}
	if err := m.Validate(); err != nil {
		return usageError{err}
	}
	c.config.Logger, c.config.Tracer = c.log, c.tracer
	err := c.withTopic(ctx, c.topicFlags, func(topic *shard.Topic) error {
		return c.runMember(ctx, member{http: c.http, group: c.group, kind: "tick"}, func(ctx context.Context, watching ...shard.Option) error {
			return live.Evaluate(ctx, topic, c.group, c.config, append(c.memberOptions(), watching...)...)
		})
	})
	switch {
	case errors.Is(err, context.Canceled):
		return nil // stopped before it had joined, with nothing in flight
	case errors.Is(err, shard.ErrForeignConsumers):
		return fmt.Errorf("%w: use another --group to run beside them, or --adopt to share their entries", err)
	}
	return err
}
