package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/shard/control/watch"
)

// MonitorFlag adds a member's --http.
func MonitorFlag(fs *pflag.FlagSet, addr *string) {
	fs.Var(flags.Parsed(addr, "", ListenAddress), "http", "serve /metrics, /healthz and /readyz at `ADDR`: 9090 for loopback, :9090 for every interface")
}

// NameFlag adds a member's --name.
func NameFlag(fs *pflag.FlagSet, options *[]shard.Option) {
	fs.Var(Option(options, flags.SomeText, shard.WithName), "name", "`NAME` of this member (default the host's name and the process ID)")
}

// LeaseFlag adds a member's --lease.
func LeaseFlag(fs *pflag.FlagSet, options *[]shard.Option) {
	fs.Var(Option(options, flags.AtLeast(100*time.Millisecond), shard.WithLease), "lease", "`TIME` for which a frozen member keeps its shards (default 2s)")
}

// A Member is a process of a group, on --topic or on one of its outputs.
type Member struct {
	// HTTP is where it is monitored, if anywhere.
	HTTP string
	// Outputs are those of --group which it reads, if not the topic.
	Outputs []string
	Group   string
	// Drain is set if it is to leave nothing unhandled.
	Drain bool
	// Kind names its records in the metrics.
	Kind string
	// Count, if set, adds counters of its own.
	Count func(*watch.Monitor)
}

// RunMember calls run with the options that monitor m, which has a client of its own for that.
func (a *App) RunMember(ctx context.Context, m Member, run func(context.Context, ...shard.Option) error) error {
	return a.WithExisting(ctx, func(topic Existing) error {
		a.warnOfEviction(ctx, topic.Admin)
		sources := a.sources(topic, m.Outputs)
		if err := a.runMonitored(ctx, m, sources, run); err != nil || !m.Drain || ctx.Err() != nil {
			return err
		}
		return checkDrained(ctx, m, sources)
	})
}

func (a *App) runMonitored(ctx context.Context, m Member, sources []watch.Source, run func(context.Context, ...shard.Option) error) error {
	if m.HTTP == "" {
		return run(ctx)
	}
	listener, err := Listen(m.HTTP)
	if err != nil {
		return err
	}
	monitor, mux := watch.New(sources[0].Topic, m.Group, sources[0].Open), http.NewServeMux()
	for _, s := range sources[1:] {
		monitor.Add(s)
	}
	options := monitor.Member(m.Kind)
	monitor.Route(mux)
	if m.Count != nil {
		m.Count(monitor)
	}
	return a.ServeDuring(ctx, listener, mux, func(ctx context.Context) error { return run(ctx, options...) })
}

// sources returns some of the group's outputs, or else the topic.
func (a *App) sources(topic Existing, outputs []string) (sources []watch.Source) {
	for _, output := range outputs {
		sources = append(sources, watch.Source{Topic: path.Join(topic.Name(), a.Group, output), Open: func(ctx context.Context) (*control.Admin, error) {
			return topic.Admin.Output(ctx, a.Group, output)
		}})
	}
	if sources == nil {
		sources = append(sources, watch.Source{Topic: topic.Name(), Open: func(context.Context) (*control.Admin, error) { return topic.Admin, nil }})
	}
	return sources
}

// checkDrained fails if a drain has left records behind dead letters.
func checkDrained(ctx context.Context, m Member, sources []watch.Source) error {
	var keys, records int64
	for _, source := range sources {
		ops, err := source.Open(ctx)
		var s admin.Status
		if err == nil {
			s, err = ops.Status(ctx, m.Group)
		}
		if err != nil && !errors.Is(err, shard.ErrNotFound) {
			return err
		}
		keys, records = keys+s.Held, records+s.Lag
	}
	if keys == 0 {
		return nil
	}
	list := "dead list"
	if m.Outputs != nil {
		list = "notify dead list"
	}
	return fmt.Errorf("the drain has left %s unhandled, since dead letters hold %s: see ticklane %s", report.Of(records, "record"), report.Of(keys, "key"), list)
}

func (a *App) warnOfEviction(ctx context.Context, ops *control.Admin) {
	servers, _ := ops.Servers(ctx) // what cannot be asked is for doctor to report
	for _, s := range servers {
		if s.Evicts() {
			a.Log.Warn("Redis deletes records and state when it is full: set maxmemory-policy to noeviction",
				zap.String("policy", s.Policy), zap.String("server", s.Addr))
		}
	}
}

// Option returns a flag that adds to options when it is given.
func Option[T any](options *[]shard.Option, parse flags.Parser[T], with func(T) shard.Option) pflag.Value {
	return flags.Parsed(options, "", func(text string) ([]shard.Option, error) {
		value, err := parse(text)
		return append(*options, with(value)), err
	})
}

// StartingPoint reads --from.
func StartingPoint(text string) (shard.Option, error) {
	switch text {
	case "start":
		return shard.From(time.Time{}), nil
	case "now":
		return shard.FromNow(), nil
	}
	if id, err := shard.ParseID(text); err == nil {
		return shard.FromEntry(id), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil, errors.New("give start, now, an entry's ID such as 1740103201000-0, or a time such as 2025-02-21T09:00:00+07:00")
	}
	return shard.From(t), nil
}
