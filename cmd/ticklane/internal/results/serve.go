package results

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/api"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/shard/control/watch"
)

// The default and the help of a server's --http.
const (
	DefaultHTTP = "127.0.0.1:8080"
	HTTPUsage   = "listen at `ADDR`: HOST:PORT, a port on loopback, or :8080 for every interface"
)

func serveCommand(a *cli.App) *cobra.Command {
	var (
		addr   string
		access api.Access
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a live page, a JSON API and a stream of events",
		Long: `Serve a live page and a JSON API with every group's status, keys and dead letters, and a market's
quotes, candles and alerts, which it also pushes to clients of /events. /openapi.yaml describes the
routes. A request that names no group is for --topic and --group. It joins no group.

Nothing can be changed without a token. On loopback, anybody can read all unless there is a
--read-token. Beyond loopback, or with --proxy-host or --token-secret, a request without a token gets
only quotes and candles, and other groups and states need --all-groups.

Each flag has a variable, such as TICKLANE_READ_TOKEN, which keeps a secret off the command line.`,
		Example: `  ticklane serve
  curl -N 'http://localhost:8080/events?symbol=BBCA&of=quotes,alerts'
  curl 'http://localhost:8080/state?topic=orders&group=billing&key=order-7'
  TICKLANE_READ_TOKEN=secret ticklane serve --http :8080 --cors https://app.example.com`,
		Args: cli.Takes(0, 0),
		RunE: a.Runs(func(ctx context.Context, _ []string) error {
			if err := checkAccess(&access); err != nil {
				return cli.Usage(err)
			}
			return a.WithRedis(ctx, func(rdb redis.UniversalClient) error {
				listener, err := cli.Listen(addr)
				if err != nil {
					return err
				}
				defer listener.Close()
				return Serve(ctx, a, listener, api.Config{Home: api.Name{Topic: a.Topic, Group: a.Group}, Access: access, Redis: rdb})
			})
		}),
	}
	fs := cmd.Flags()
	fs.Var(flags.Parsed(&addr, DefaultHTTP, cli.ListenAddress), "http", HTTPUsage)
	fs.StringVar(&access.WriteToken, "write-token", "", "bearer `TOKEN` of the routes that write")
	fs.StringVar(&access.ReadToken, "read-token", "", "bearer `TOKEN` of the routes that read, but for the metrics and the probes")
	fs.StringVar(&access.TokenSecret, "token-secret", "", "accept users' tokens that are signed with this `SECRET` of at least 32 bytes (JWT, HS256)")
	fs.StringSliceVar(&access.Origins, "cors", nil, "let the pages of this `ORIGIN`, or of * for any, call the routes from a browser")
	fs.StringSliceVar(&access.ProxyHosts, "proxy-host", nil, "answer to this `HOST`, which a proxy passes on")
	fs.BoolVar(&access.AllGroups, "all-groups", false, "serve other groups, and states, also beyond loopback, to the read or write token")
	cli.ReplicasFlag(fs, &a.WaitReplicas)
	return cmd
}

// checkAccess also spells the origins and hosts as requests do.
func checkAccess(a *api.Access) (err error) {
	for i := range a.Origins {
		if a.Origins[i], err = api.ParseOrigin(a.Origins[i]); err != nil {
			return fmt.Errorf("--cors: %w", err)
		}
	}
	for i := range a.ProxyHosts {
		if a.ProxyHosts[i], err = api.ParseHost(a.ProxyHosts[i]); err != nil {
			return fmt.Errorf("--proxy-host: %w", err)
		}
	}
	switch {
	case a.TokenSecret == "":
	case len(a.TokenSecret) < api.LeastSecret:
		return fmt.Errorf("--token-secret needs %d bytes or more, or a user could guess it from a token: make one with openssl rand -hex 32", api.LeastSecret)
	case a.TokenSecret == a.ReadToken || a.TokenSecret == a.WriteToken:
		return errors.New("--token-secret must differ from the read and write tokens, which travel with requests")
	}
	return nil
}

// Serve answers until ctx ends. It fills in what the configuration lacks beside its Home, Access and Redis.
func Serve(ctx context.Context, a *cli.App, listener net.Listener, config api.Config) error {
	tcp, _ := listener.Addr().(*net.TCPAddr)
	config.Loopback, config.Logger = tcp != nil && tcp.IP.IsLoopback(), a.Log
	config.Open = func(ctx context.Context, name string) (api.Source, error) {
		topic, err := a.OpenExisting(ctx, config.Redis, name)
		return api.Source{Topic: topic.Topic, Admin: topic.Admin}, err
	}
	// A topic that is missing may yet come, and there are the others to show.
	if _, err := config.Open(ctx, config.Home.Topic); err != nil && !errors.Is(err, shard.ErrNotFound) {
		return err
	}
	if !config.Private() && config.ReadToken+config.WriteToken+config.TokenSecret == "" {
		a.Log.Warn("others can reach this server, so it gives only quotes and candles: set TICKLANE_READ_TOKEN for the page, rules and alerts")
	}
	service, mux := api.NewService(config), http.NewServeMux()
	watch.New(config.Home.Topic, config.Home.Group, func(ctx context.Context) (*control.Admin, error) {
		source, _, err := service.SourceOf(ctx, config.Home)
		return source.Admin, err
	}).Route(mux)
	return a.ServeDuring(ctx, listener, service.Handler(mux), service.Run)
}
