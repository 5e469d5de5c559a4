package main

import (
	"context"
	"net/http"
	"path"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/monitor"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func monitorFlag(fs *pflag.FlagSet, addr *string) {
	fs.Var(parsed(addr, "", listenAddress), "http", "serve /metrics, /healthz and /readyz at `ADDR`: 9090 for loopback, :9090 for every interface")
}

// A member is a process of a group, on --topic or on one of its outputs.
type member struct {
	// http is where it is monitored, if anywhere.
	http string
	// output is that of --group which it reads, or "" for the topic.
	output string
	group  string
	// kind names its records in the metrics.
	kind string
}

// runMember calls run with the options that monitor m, which has a client of its own for that.
func (a *app) runMember(ctx context.Context, m member, run func(context.Context, ...shard.Option) error) error {
	return a.withExisting(ctx, func(topic existing) error {
		a.warnOfEviction(ctx, topic.admin)
		if m.http == "" {
			return run(ctx)
		}
		listener, err := listen(m.http)
		if err != nil {
			return err
		}
		watch, mux := a.newMonitor(topic, m.output, m.group), http.NewServeMux()
		options := watch.Member(m.kind)
		watch.Route(mux)
		return a.serveDuring(ctx, listener, mux, func(ctx context.Context) error { return run(ctx, options...) })
	})
}

func (a *app) newMonitor(topic existing, output, group string) *monitor.Monitor {
	if output == "" {
		return monitor.New(topic.Name(), group, func(context.Context) (*admin.Admin, error) { return topic.admin, nil })
	}
	return monitor.New(path.Join(topic.Name(), a.group, output), group, func(ctx context.Context) (*admin.Admin, error) {
		return topic.admin.Output(ctx, a.group, output)
	})
}

func (a *app) warnOfEviction(ctx context.Context, ops *admin.Admin) {
	servers, _ := ops.Servers(ctx) // what cannot be asked is for doctor to report
	for _, s := range servers {
		if s.Evicts() {
			a.log.Warn("Redis deletes records and state when it is full: set maxmemory-policy to noeviction",
				zap.String("policy", s.Policy), zap.String("server", s.Addr))
		}
	}
}
