package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const defaultRedis, defaultTopic = "redis://127.0.0.1:6379", "market-updates"

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := parent(&cobra.Command{
		Use:   "ticklane",
		Short: "Process market ticks in order per symbol, on Redis Streams",
		Long: `Ticklane publishes market ticks to Redis Streams and evaluates them in order per
symbol, in as many processes as you start.

Every flag is also a variable: --redis is TICKLANE_REDIS, --claim-after is
TICKLANE_CLAIM_AFTER. Results go to stdout, logs and progress to stderr. The exit
status is 0 when done, 1 on a failure and 2 on wrong usage.`,
		Example: `  ticklane demo                   # the whole story, with nothing installed

  ticklane generate --rate 1000   # publish a simulated market
  ticklane evaluate               # in other terminals, as often as you like
  ticklane quotes BBCA TLKM`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.prepare,
	})
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })

	fs := root.PersistentFlags()
	fs.StringVar(&a.redis.URL, "redis", defaultRedis,
		"`URL` of Redis: redis://[USER:PASSWORD@]HOST:PORT[/DB], redis+cluster://HOST:PORT,...\n"+
			"or redis+sentinel://HOST:PORT,.../MASTER; rediss for TLS. The password can be in\n"+
			"TICKLANE_REDIS_PASSWORD")
	fs.StringVar(&a.redis.PasswordFile, "redis-password-file", "", "`FILE` with the password of Redis, which is read for each new connection")
	fs.StringVar(&a.redis.CAFile, "redis-ca", "", "PEM `FILE` of the authority that signed the server's certificate")
	fs.StringVar(&a.redis.CertFile, "redis-cert", "", "PEM `FILE` of a client certificate")
	fs.StringVar(&a.redis.KeyFile, "redis-key", "", "PEM `FILE` of the client certificate's key")
	fs.Var(parsed(&a.topic, defaultTopic, someText), "topic", "`NAME` of the topic, and of its plain stream")
	fs.Var(parsed(&a.group, "evaluators", someText), "group", "`NAME` of the group")
	fs.Var(parsed(&a.grace, "10s", atLeast(100*time.Millisecond)), "grace", "`TIME` to finish the work in flight after SIGTERM or Ctrl-C")
	a.logFlags.add(fs)

	section(root, "Start here:", a.demoCommand(), a.benchCommand())
	section(root, "The market:", append(a.marketCommands(), a.archiveCommand())...)
	section(root, "Your own handler:", a.runCommand())
	section(root, "Operations:", a.operationCommands()...)
	root.AddCommand(a.versionCommand())
	completeChoices(root)
	return root
}

// prepare completes the flags from the environment, before any command runs.
func (a *app) prepare(cmd *cobra.Command, _ []string) error {
	if err := readVariables(cmd.Flags()); err != nil {
		return usageError{err}
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return usageError{err}
	}
	a.redisGiven = cmd.Flags().Changed("redis")
	// These have no flags, since every user of a machine can read a command line.
	a.redis.Password = os.Getenv(variable("redis-password"))
	a.redis.SentinelPassword = os.Getenv(variable("sentinel-password"))
	a.log = a.logFlags.logger(a.stderr)
	return nil
}

func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// parent makes cmd a command that only holds others.
func parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.Args, cmd.SuggestionsMinimumDistance = cobra.ArbitraryArgs, 2
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		hint := ""
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			hint = fmt.Sprintf(": did you mean %s?", strings.Join(near, " or "))
		}
		return usagef("unknown command %q%s", args[0], hint)
	}
	return cmd
}

// many is an upper bound on arguments that leaves the limit to the system.
const many = 1 << 30

// takes accepts least to most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usagef("an argument is missing: %s", cmd.UseLine())
		case len(args) > most:
			return usagef("unexpected argument %q: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
