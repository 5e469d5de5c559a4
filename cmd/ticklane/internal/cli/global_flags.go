package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
)

// DefaultTopic is that of --topic.
const DefaultTopic = "market-updates"

const defaultRedis = "redis://127.0.0.1:6379"

// AddGlobalFlags gives root the flags of every command, and has them read before any runs.
func (a *App) AddGlobalFlags(root *cobra.Command) {
	root.PersistentPreRunE = a.prepare
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return Usage(err) })
	fs := root.PersistentFlags()
	fs.StringVar(&a.Redis.URL, "redis", defaultRedis,
		"`URL` of Redis: redis://[USER:PASSWORD@]HOST:PORT[/DB], redis+cluster://HOST:PORT,...\n"+
			"or redis+sentinel://HOST:PORT,.../MASTER; rediss for TLS. The password can be in\n"+
			"TICKLANE_REDIS_PASSWORD")
	fs.StringVar(&a.Redis.PasswordFile, "redis-password-file", "", "`FILE` with the password of Redis, which is read for each new connection")
	fs.StringVar(&a.Redis.CAFile, "redis-ca", "", "PEM `FILE` of the authority that signed the server's certificate")
	fs.StringVar(&a.Redis.CertFile, "redis-cert", "", "PEM `FILE` of a client certificate")
	fs.StringVar(&a.Redis.KeyFile, "redis-key", "", "PEM `FILE` of the client certificate's key")
	fs.Var(flags.Parsed(&a.Topic, DefaultTopic, flags.SomeText), "topic", "`NAME` of the topic, and of its plain stream")
	fs.Var(flags.Parsed(&a.Group, "evaluators", flags.SomeText), "group", "`NAME` of the group")
	fs.Var(flags.Parsed(&a.Grace, "10s", flags.AtLeast(100*time.Millisecond)), "grace", "`TIME` to finish the work in flight after SIGTERM or Ctrl-C")
	a.logFlags.add(fs)
}

// prepare completes the flags from the environment, before any command runs.
func (a *App) prepare(cmd *cobra.Command, _ []string) error {
	if err := flags.ReadVariables(cmd.Flags()); err != nil {
		return Usage(err)
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return Usage(err)
	}
	a.RedisGiven = cmd.Flags().Changed("redis")
	// These have no flags, since every user of a machine can read a command line.
	a.Redis.Password = os.Getenv(flags.Variable("redis-password"))
	a.Redis.SentinelPassword = os.Getenv(flags.Variable("sentinel-password"))
	a.Log = a.logFlags.logger(a.Stderr)
	return nil
}
