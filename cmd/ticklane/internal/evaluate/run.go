package evaluate

import (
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
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/settings"
)

// never stands for no time-out of a batch, whose calls each have their own.
const never = 365 * 24 * time.Hour

type runCommand struct {
	*cli.App
	groupFlags
	processes int
	timeout   time.Duration
	market    bool
}

func newRunCommand(a *cli.App) *cobra.Command {
	c := &runCommand{App: a}
	cmd := &cobra.Command{
		Use:   "run --group NAME [flags] -- PROGRAM [ARG...]",
		Short: "Run one member of a group whose handler is a program in any language",
		Long: `Join a group, start the program, and write a line of JSON to its stdin for each call:
a key, its state and its next records. The program prints a line for each, in order,
and flushes it.

  in   {"key":"BBCA","state":null,"records":[{"id":"1740103201000512-41","time":"2025-02-21T02:00:01Z","price":"9875","size":"100"}]}
  out  {"key":"BBCA","state":{"ticks":1}}

Each field of a reply is optional, and all is committed together, exactly once:
  "key"     that of the call, which is checked; without it each round of calls takes longer
  "state"   any JSON; without it the state is unchanged
  "delete"  true removes the state
  "emit"    [{"output":"signals","value":...}, {"topic":"sums","key":"k","value":...}]
  "timers"  [{"name":"unpaid","after":"30s"}], or with "at" and a time, or "cancel":true
  "error"   a text, which fails the call; with "permanent":true it is not retried

A record that is no tick has "value" or "value_base64", and a timer that has fired has
"timer". A program that exits, hangs or prints anything else is started again, and the
call is retried. Its stderr goes to the log.`,
		Example: `  ticklane run --group signals -- python3 examples/crossing.py
  ticklane run --topic orders --group expiry --processes 4 -- node examples/orders.mjs
  ticklane run --group count --drain -- jq -c --unbuffered '{key, state: (.state + (.records | length))}'`,
		Args: cli.Takes(1, cli.Many),
		RunE: a.Runs(c.run),
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.SetInterspersed(false) // what follows the program's name is the program's
	fs.Var(flags.Parsed(&c.processes, "1", flags.Between(1, 256)), "processes", "run `N` copies of the program, each with its share of the keys")
	fs.Var(cli.Option(&c.options, flags.Between(1, 100_000), func(n int) shard.Option { return shard.WithBatch(n, 0) }), "batch", "take at most `N` records of a shard at once (default 1000)")
	c.addMemberFlags(fs)
	fs.BoolVar(&c.market, "market", false, "read plain entries as ticks, not as key and value (default for "+cli.DefaultTopic+", and for a topic that has or is given a mapping)")
	c.addEntryFlags(fs)
	fs.Var(flags.Parsed(&c.timeout, "30s", flags.AtLeast(time.Millisecond)), "timeout", "`TIME` that the program has for each reply")
	c.addFailureFlags(fs, "record", "key")
	c.addCompetingFlags(fs)
	return cmd
}

func (c *runCommand) run(ctx context.Context, args []string) error {
	if !c.flags.Changed("group") {
		return cli.Usagef("name the program's group with --group, before the program")
	}
	return join(ctx, c.App, &c.groupFlags, func(topic *shard.Topic) error {
		if taken, err := settings.IsEvaluator(ctx, topic, c.Group); err != nil {
			return err
		} else if taken {
			return fmt.Errorf("group %q is that of evaluate: give the program another --group", c.Group)
		}
		market, err := c.isMarket(ctx, topic)
		if err != nil {
			return err
		}
		config := program.Config{
			Args: args, Env: c.environment(), Processes: c.processes, Timeout: c.timeout, ExitTime: c.Grace / 5,
			Market: market, GiveUp: c.drain, Log: c.Log,
		}
		return program.Run(ctx, config, func(ctx context.Context, handle shard.BatchHandler[program.State]) error {
			return c.consume(ctx, topic, market, handle)
		})
	})
}

func (c *runCommand) consume(ctx context.Context, topic *shard.Topic, market bool, handle shard.BatchHandler[program.State]) error {
	return c.RunMember(ctx, cli.Member{HTTP: c.http, Drain: c.drain, Group: c.Group, Kind: "record"}, func(ctx context.Context, watching ...shard.Option) error {
		options := slices.Concat(c.memberOptions(c.FinishTime()), watching, []shard.Option{shard.WithTimeout(never)})
		if !market {
			return shard.ConsumeBatches(ctx, topic, c.Group, handle, options...)
		}
		return entries.Read(ctx, topic, c.mapping, c.Log, func(decoder shard.Option) error {
			return shard.ConsumeBatches(ctx, topic, c.Group, handle, append(options, decoder)...)
		})
	})
}

func (c *runCommand) isMarket(ctx context.Context, topic *shard.Topic) (bool, error) {
	mapped, err := entries.HasMapping(ctx, topic)
	mapped = mapped || c.mapping != live.Mapping{}
	switch {
	case err != nil:
		return false, err
	case !c.flags.Changed("market"):
		return mapped || c.Topic == cli.DefaultTopic, nil
	case mapped && !c.market:
		return false, cli.Usagef("--market=false does not go with a mapping, by which all groups of topic %q read its entries", c.Topic)
	}
	return c.market, nil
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
