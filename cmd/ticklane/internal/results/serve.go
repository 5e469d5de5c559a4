package results

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/api"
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
		addr    string
		origins []string
		config  api.Config
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a live page, a JSON API and a stream of events",
		Long: `Serve the group's status, quotes, candles, alerts and dead letters as JSON, push them
to clients of /events, and show a live page of them. /openapi.yaml describes the routes.
It joins no group.

Without a --read-token, whoever can reach the address can read. The routes that change
alert rules and dead letters are off unless there is a --write-token.`,
		Example: `  ticklane serve
  curl -N 'http://localhost:8080/events?symbol=BBCA&of=quotes,alerts'
  TICKLANE_READ_TOKEN=secret ticklane serve --http :8080 --cors https://app.example.com`,
		Args: cli.Takes(0, 0),
		RunE: a.Runs(func(ctx context.Context, _ []string) error {
			for i, origin := range origins {
				origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
				if u, err := url.Parse(origins[i]); origin != "*" && (err != nil || u.Host == "" || u.Scheme+"://"+u.Host != origins[i]) {
					return cli.Usagef("--cors: %q is not * or an origin such as https://app.example.com", origin)
				}
			}
			return a.WithExisting(ctx, func(topic cli.Existing) error {
				listener, err := cli.Listen(addr)
				if err != nil {
					return err
				}
				config.Group = a.Group
				return Serve(ctx, a, listener, topic, config, origins)
			})
		}),
	}
	fs := cmd.Flags()
	fs.Var(flags.Parsed(&addr, DefaultHTTP, cli.ListenAddress), "http", HTTPUsage)
	fs.StringVar(&config.WriteToken, "write-token", "", "bearer `TOKEN` of the routes that write; as TICKLANE_WRITE_TOKEN it stays off the command line")
	fs.StringVar(&config.ReadToken, "read-token", "", "bearer `TOKEN` of the routes that read, but for the metrics and the probes; best given as TICKLANE_READ_TOKEN")
	fs.StringSliceVar(&origins, "cors", nil, "let the pages of this `ORIGIN`, or of * for any, call the routes from a browser")
	cli.ReplicasFlag(fs, &a.WaitReplicas)
	return cmd
}

// Serve answers for a group until ctx ends.
func Serve(ctx context.Context, a *cli.App, listener net.Listener, topic cli.Existing, config api.Config, origins []string) error {
	if config.ReadToken == "" && !api.Private(listener.Addr()) {
		a.Log.Warn("whoever can reach this address can read every quote, rule and alert: set TICKLANE_READ_TOKEN")
	}
	config.Logger, config.Reopen = a.Log, func(ctx context.Context) (api.Source, error) {
		again, err := a.OpenExisting(ctx, topic.Redis, topic.Name())
		return api.Source{Topic: again.Topic, Admin: again.Admin}, err
	}
	service, mux := api.NewService(config, api.Source{Topic: topic.Topic, Admin: topic.Admin}), http.NewServeMux()
	service.Route(mux)
	watch.New(topic.Name(), config.Group, func(context.Context) (*control.Admin, error) { return service.Source().Admin, nil }).Route(mux)
	return a.ServeDuring(ctx, listener, api.Guard(mux, listener.Addr(), origins), service.Run)
}
