package try

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/api"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/try/demo"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/sim"
)

// The demo holds its ticks in memory, and has a few seconds for them.
const (
	demoSymbols   = 50
	demoSimulated = 30_000
	demoMostTicks = 100_000
)

type demoCommand struct {
	*cli.App
	files   feed.FileFlags
	seed    uint64
	delay   time.Duration
	serving bool
	http    string
}

func newDemoCommand(a *cli.App) *cobra.Command {
	c := &demoCommand{App: a}
	cmd := &cobra.Command{
		Use:   "demo [FILE]",
		Short: "Run a small fleet, kill a member, and see why order matters",
		Long: `Run a fleet of evaluate processes on simulated ticks or on FILE, kill one, and check
the quotes. Then put the same ticks through a competing group and an ordered one,
and compare the two.

With --serve, the fleet keeps running behind a live page instead, until Ctrl-C.

It uses --redis if that is given, else a private redis-server or valkey-server from
PATH, else miniredis inside this process. It works in topics of its own, whatever
--topic and --group say, and leaves nothing behind.

Of FILE it takes the first 100,000 ticks, and 1,000 for the comparison. There each symbol whose
price moves gets a crosses rule, and an alert is missed or false if one sequential pass disagrees.
--serve publishes 5,000 ticks a second, and every 20 s kills a member for 6 s.`,
		Example: `  ticklane demo
  ticklane demo trades.csv
  ticklane demo --serve`,
		Args: cli.Takes(0, 1),
		RunE: a.Runs(c.run),
	}
	fs := cmd.Flags()
	c.files.Add(fs)
	fs.Uint64Var(&c.seed, "seed", 1, "the `NUMBER` that chooses the simulated trades")
	fs.Var(flags.Parsed(&c.delay, "1ms", flags.AtLeast(0)), "delay", "`TIME` that the handler takes for a tick in the comparison, in both modes")
	fs.BoolVar(&c.serving, "serve", false, "keep a fleet running behind the page of serve, and kill a member now and then")
	fs.Var(flags.Parsed(&c.http, results.DefaultHTTP, cli.ListenAddress), "http", "with --serve, "+results.HTTPUsage)
	return cmd
}

func (c *demoCommand) run(ctx context.Context, paths []string) error {
	ticks, origin, err := c.load(ctx, paths)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return withAnyRedis(ctx, c.App, c.Say, func(ctx context.Context, rdb redis.UniversalClient) error {
		c.Say("Ticks: %s.", origin)
		cleanup, cancel := cli.Outlast(ctx, c.FinishTime())
		defer cancel()
		d := &demo.Demo{Redis: rdb, Program: program, Env: c.memberEnv(), Ticks: ticks, Delay: c.delay, Out: c.Stdout}
		if c.serving {
			return errors.Join(c.servePage(ctx, d, len(paths) == 0), d.Clean(cleanup))
		}
		return errors.Join(d.Run(ctx), d.Clean(cleanup))
	})
}

// servePage keeps the fleet running. A simulated market goes on without end; a file is published once.
func (c *demoCommand) servePage(ctx context.Context, d *demo.Demo, simulated bool) error {
	ticks := slices.Values(d.Ticks)
	if simulated {
		ticks = c.market
	}
	listener, err := cli.Listen(c.http)
	if err != nil {
		return err
	}
	defer listener.Close()
	return cli.UntilStopped(ctx, d.Keep(ctx, ticks, func(ctx context.Context, topic, group string) error {
		token := rand.Text()
		c.Say("Open http://%s/#token=%s to watch, add rules and retry dead letters. Ctrl-C ends the demo.", listener.Addr(), token)
		return results.Serve(ctx, c.App, listener, api.Config{Home: api.Name{Topic: topic, Group: group}, Access: api.Access{WriteToken: token}, Redis: d.Redis})
	}))
}

// market yields the simulated ticks, without end.
func (c *demoCommand) market(yield func(ticker.Tick) bool) {
	market, _ := sim.New(sim.Config{Symbols: demoSymbols, Seed: c.seed}) // only a number of symbols can be wrong
	var t ticker.Tick
	for market.Next(&t); yield(t); {
		market.Next(&t)
	}
}

// memberEnv passes on the connection, and no other setting that was meant for
// a real fleet.
func (c *demoCommand) memberEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, flags.Variable("")) })
	for name, value := range map[string]string{
		"redis": c.Redis.URL, "redis-password": c.Redis.Password, "sentinel-password": c.Redis.SentinelPassword,
		"redis-ca": c.Redis.CAFile, "redis-cert": c.Redis.CertFile, "redis-key": c.Redis.KeyFile,
		"redis-password-file": c.Redis.PasswordFile,
	} {
		env = append(env, flags.Variable(name)+"="+value)
	}
	return env
}

// load returns the ticks, and words for where they came from.
func (c *demoCommand) load(ctx context.Context, paths []string) (ticks []ticker.Tick, origin string, err error) {
	if len(paths) == 0 {
		for t := range c.market {
			ticks = append(ticks, t)
			if len(ticks) == demoSimulated {
				break
			}
		}
		if c.serving {
			return ticks, "a simulated Indonesian market, without end", nil
		}
		return ticks, report.Count(len(ticks)) + " from a simulated Indonesian market", nil
	}

	c.files.Options.Enough = demoMostTicks
	file, err := c.files.Open(ctx, c.App, paths)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	for t, next := new(ticker.Tick), file.Source().Next; len(ticks) < demoMostTicks; ticks = append(ticks, *t) {
		if err := next(t); errors.Is(err, io.EOF) {
			file.NoteSkipped(c.App)
			return ticks, report.Count(len(ticks)) + " from " + paths[0], nil
		} else if err != nil {
			return nil, "", err
		}
	}
	return ticks, "the first " + report.Count(len(ticks)) + " from " + paths[0], nil
}
