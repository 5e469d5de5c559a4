package main

import (
	"context"
	"errors"
	"net/http"
	"path"
	"time"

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
	// outputs are those of --group which it reads, if not the topic.
	outputs []string
	group   string
	// kind names its records in the metrics.
	kind string
	// count, if set, adds counters of its own.
	count func(*monitor.Monitor)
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
		watch, mux := a.newMonitor(topic, m.group, m.outputs), http.NewServeMux()
		options := watch.Member(m.kind)
		if watch.Route(mux); m.count != nil {
			m.count(watch)
		}
		return a.serveDuring(ctx, listener, mux, func(ctx context.Context) error { return run(ctx, options...) })
	})
}

func (a *app) newMonitor(topic existing, group string, outputs []string) *monitor.Monitor {
	var sources []monitor.Source
	for _, output := range outputs {
		sources = append(sources, monitor.Source{Topic: path.Join(topic.Name(), a.group, output), Open: func(ctx context.Context) (*admin.Admin, error) {
			return topic.admin.Output(ctx, a.group, output)
		}})
	}
	if sources == nil {
		sources = append(sources, monitor.Source{Topic: topic.Name(), Open: func(context.Context) (*admin.Admin, error) { return topic.admin, nil }})
	}
	m := monitor.New(sources[0].Topic, group, sources[0].Open)
	for _, s := range sources[1:] {
		m.Add(s)
	}
	return m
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

// option returns a flag that adds to options when it is given.
func option[T any](options *[]shard.Option, parse parser[T], with func(T) shard.Option) pflag.Value {
	return parsed(options, "", func(text string) ([]shard.Option, error) {
		value, err := parse(text)
		return append(*options, with(value)), err
	})
}

func startingPoint(text string) (shard.Option, error) {
	switch text {
	case "start":
		return shard.From(time.Time{}), nil
	case "now":
		return shard.FromNow(), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil, errors.New("give start, now or a time such as 2025-02-21T09:00:00+07:00")
	}
	return shard.From(t), nil
}
