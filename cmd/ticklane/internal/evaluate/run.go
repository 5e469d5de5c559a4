package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/evaluate/program"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/entries"
	"github.com/ticklane/ticklane/ticker/settings"
)

// concurrency is how many calls each process may have in flight, unless a flag says otherwise.
const concurrency = 512

type runCommand struct {
	*cli.App
	groupFlags
	processes, concurrency int
	timeout                time.Duration
	market, timeless       bool
}

func newRunCommand(a *cli.App) *cobra.Command {
	c := &runCommand{App: a}
	cmd := &cobra.Command{
		Use:   "run --group NAME [flags] -- PROGRAM [ARG...]",
		Short: "Run one member of a group whose handler is a program in any language",
		Long: `Join a group, start the program, and write a line of JSON to its stdin for each call:
a key, its state and its next records. The program prints a line for each, in any order,
and flushes it. A key has one call at a time.

  in   {"key":"123","state":null,"records":[{"id":"1740103201000512-41","origin":"1740103201000-0",
        "time":"2025-02-21T02:00:01Z","fields":{"order_id":"123","event":"paid"}}]}
  out  {"key":"123","state":{"paid":true}}

A reply needs the call's "key". All that it has is committed together, exactly once:
  "state"        any JSON; without it the state is unchanged
  "delete"       true removes the state
  "emit"         [{"output":"signals","value":...}, {"topic":"sums","key":"k","value":...}]
  "timers"       [{"name":"unpaid","after":"30s"}], or with "at" and a time, or "cancel":true
  "error"        a text, which fails the call; with "permanent":true it is not retried
  "retry_after"  a duration, which fails the call and says when to try again

A record has a plain entry's "fields", a "value", a tick's "price" and "size", or the name
of a "timer" that has fired. A call has "more":true if another follows at once. A program
that exits, hangs or prints anything else is started again, and its calls are retried.
Its stderr goes to the log.`,
		Example: `  ticklane run --topic orders --group billing --fields key=order_id --adopt -- node examples/charge.mjs
  ticklane run --group signals -- python3 examples/crossing.py
  ticklane run --group count --drain -- jq -c --unbuffered '{key, state: (.state + (.records | length))}'`,
		Args: cli.Takes(1, cli.Many),
		RunE: a.Runs(c.run),
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.SetInterspersed(false) // what follows the program's name is the program's
	fs.Var(flags.Parsed(&c.processes, "1", flags.Between(1, 256)), "processes", "run `N` copies of the program, each with its share of the keys")
	fs.Var(flags.Parsed(&c.concurrency, "", flags.Between(1, 100_000)), "concurrency", "at most `N` calls are in flight, in all copies together (default 512 for each)")
	fs.Var(cli.Option(&c.options, flags.Between(1, 100_000), func(n int) shard.Option { return shard.WithBatch(n, 0) }), "batch", "take at most `N` records of a shard at once (default 1000)")
	c.addMemberFlags(fs)
	fs.BoolVar(&c.market, "market", false, "read plain entries as ticks, not by a key (default for "+cli.DefaultTopic+", and with a mapping that has no key=)")
	c.addEntryFlags(fs)
	fs.Var(flags.Parsed(&c.timeout, "30s", flags.AtLeast(time.Millisecond)), "timeout", "`TIME` that the program has for each reply")
	addModeFlag(&c.groupFlags, Ordered, "state-ttl", flags.AtLeast(time.Second), shard.WithStateTTL, "delete the state of a key that has no timer and has been quiet for `TIME`, such as 30d (default never)")
	addModeFlag(&c.groupFlags, Ordered, "shortest-timer", flags.AtLeast(0), c.withShortestTimer,
		"a call's records were stored less than `TIME` apart, so that a timer of that length keeps its place; 0 is no limit (default 1s)")
	c.addFailureFlags(fs, "record", "key")
	c.addCompetingFlags()
	return cmd
}

func (c *runCommand) withShortestTimer(d time.Duration) shard.Option {
	c.timeless = d == 0
	return shard.WithShortestTimer(d)
}

func (c *runCommand) run(ctx context.Context, args []string) error {
	if !c.flags.Changed("group") {
		return cli.Usagef("name the program's group with --group, before the program")
	}
	c.concurrency = cmp.Or(c.concurrency, concurrency*c.processes)
	if c.concurrency < c.processes {
		return cli.Usagef("--concurrency %d leaves some of the %d processes without calls", c.concurrency, c.processes)
	}
	return join(ctx, c.App, &c.groupFlags, func(topic *shard.Topic) error {
		if taken, err := settings.IsEvaluator(ctx, topic, c.Group); err != nil {
			return err
		} else if taken {
			return fmt.Errorf("group %q is that of evaluate: give the program another --group", c.Group)
		}
		kind, err := c.kindOf(ctx, topic)
		if err != nil {
			return err
		}
		config := program.Config{
			Args: args, Env: c.environment(), Processes: c.processes, Concurrency: c.concurrency, Timeout: c.timeout, ExitTime: c.Grace / 5,
			Market: kind == entries.Ticks, Timeless: c.timeless || c.mode == Competing, GiveUp: c.drain, Log: c.Log,
		}
		return program.Run(ctx, config, func(ctx context.Context, handle shard.BatchHandler[program.State]) error {
			return c.consume(ctx, topic, kind, handle)
		})
	})
}

func (c *runCommand) consume(ctx context.Context, topic *shard.Topic, kind entries.Kind, handle shard.BatchHandler[program.State]) error {
	return c.RunMember(ctx, cli.Member{HTTP: c.http, Drain: c.drain, Group: c.Group, Kind: "record"}, func(ctx context.Context, watching ...shard.Option) error {
		options := append(c.memberOptions(c.FinishTime()), watching...)
		if kind != entries.Unmapped {
			options = append(options, entries.Option(kind, c.mapping, c.Log))
		}
		return shard.ConsumeBatches(ctx, topic, c.Group, handle, options...)
	})
}

// kindOf returns what the topic's plain entries are read as.
func (c *runCommand) kindOf(ctx context.Context, topic *shard.Topic) (entries.Kind, error) {
	kind, err := c.mapping.Kind(ctx, topic)
	switch given := c.flags.Changed("market"); {
	case err != nil:
		return kind, err
	case kind == entries.Unmapped && (c.market || !given && c.Topic == cli.DefaultTopic):
		return entries.Ticks, nil
	case given && c.market != (kind == entries.Ticks):
		return kind, cli.Usagef("--market=%v does not go with the mapping, by which all groups of topic %q read its entries", c.market, c.Topic)
	}
	return kind, nil
}

// environment is this process's, without ticklane's own variables or any other that has a password of Redis.
func (c *runCommand) environment() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, flags.Variable("")) {
			return true
		}
		secret := name == "REDISCLI_AUTH" || c.Redis.Reveals(value)
		if secret {
			c.Log.Info("the program does not get a variable that has the password of Redis", zap.String("variable", name))
		}
		return secret
	})
}
