package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"
)

const defaultRedis, defaultTopic = "redis://127.0.0.1:6379", "market-updates"

// addGlobalFlags gives root the flags of every command, and has them read before any runs.
func (a *app) addGlobalFlags(root *cobra.Command) {
	root.PersistentPreRunE = a.prepare
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usage(err) })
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
}

// prepare completes the flags from the environment, before any command runs.
func (a *app) prepare(cmd *cobra.Command, _ []string) error {
	if err := readVariables(cmd.Flags()); err != nil {
		return usage(err)
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return usage(err)
	}
	a.redisGiven = cmd.Flags().Changed("redis")
	// These have no flags, since every user of a machine can read a command line.
	a.redis.Password = os.Getenv(variable("redis-password"))
	a.redis.SentinelPassword = os.Getenv(variable("sentinel-password"))
	a.log = a.logFlags.logger(a.stderr)
	return nil
}
