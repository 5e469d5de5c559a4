package main

import (
	"context"
	"net"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/api"
)

const (
	defaultHTTP = "127.0.0.1:8080"
	httpUsage   = "listen at `ADDR`: HOST:PORT, a port on loopback, or :8080 for every interface"
)

func (a *app) serveCommand() *cobra.Command {
	var addr, token string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a live page and a JSON API",
		Long: `Serve the group's status, quotes, candles, alerts and dead letters as JSON, and a live
page of them. /openapi.yaml describes the routes. It joins no group.

Whoever can reach the address can read. The routes that change alert rules are off
unless there is a --write-token, which they then need as a bearer token.`,
		Example: `  ticklane serve
  TICKLANE_WRITE_TOKEN=secret ticklane serve --http :8080`,
		Args: takes(0, 0),
		RunE: a.onTopic(func(ctx context.Context, topic existing, _ []string) error {
			listener, err := listen(addr)
			if err != nil {
				return err
			}
			return a.serve(ctx, listener, topic, a.group, token)
		}),
	}
	cmd.Flags().Var(parsed(&addr, defaultHTTP, listenAddress), "http", httpUsage)
	cmd.Flags().StringVar(&token, "write-token", "", "bearer `TOKEN` of the routes that write; as TICKLANE_WRITE_TOKEN it stays off the command line")
	replicasFlag(cmd.Flags(), &a.waitReplicas)
	return cmd
}

// serve answers for a group until ctx ends.
func (a *app) serve(ctx context.Context, listener net.Listener, topic existing, group, token string) error {
	service := &api.Service{Topic: topic.Topic, Admin: topic.admin, Group: group, Token: token, Logger: a.log}
	mux := http.NewServeMux()
	service.Route(mux)
	a.newMonitor(topic, group).Route(mux)
	return a.serveDuring(ctx, listener, api.Guard(mux, listener.Addr()), service.Run)
}
