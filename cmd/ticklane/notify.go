package main

import (
	"cmp"
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/monitor"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// webhookNotifier is the name of a webhook's notifier, unless --notifier gives another.
const webhookNotifier = "webhook"

type notifyCommand struct {
	*app
	notifier live.Notifier
	webhookFlags
	stream, http, of string
	drain            bool
	options          []shard.Option
	deliveries       deliveries
}

func (a *app) notifyCommand() *cobra.Command {
	c := &notifyCommand{app: a, of: live.AlertsOutput}
	cmd := &cobra.Command{
		Use:   "notify --webhook URL | --stream NAME",
		Short: "Deliver fired alerts to a webhook or a stream",
		Long: `Deliver the group's alerts at least once. Those of an owner are in order, as are a
symbol's that have no owner. One whose alert fails waits, and the others go on. Start
several to share the work.

A webhook gets a POST of JSON, with event_id as its Idempotency-Key. A 4xx other than
408 and 429 makes the alert a dead letter, a 409 only once it has lasted two minutes.
After any other failure it is tried again without end, and no sooner than Retry-After.
A stream gets one plain entry an alert.

Redis remembers how far each notifier has come, and keeps the alerts that it has yet
to deliver. So forget one that is no longer wanted.`,
		Example: `  TICKLANE_TOKEN=secret ticklane notify --webhook https://example.com/alerts --max-age 10m
  ticklane notify --webhook https://example.com/send --body message.json --header 'X-Api-Key: $KEY'
  ticklane notify --stream price-alerts`,
		Args: takes(0, 0),
		RunE: a.runs(c.run),
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	c.webhookFlags.add(fs)
	fs.Var(parsed(&c.notifier.MaxRequests, "", amount), "max-requests", "this process makes at most `N` requests a second")
	fs.StringVar(&c.stream, "stream", "", "add each alert to the Redis stream `NAME`")
	fs.Var(parsed(&c.notifier.MaxAge, "", atLeast(time.Millisecond)), "max-age", "drop an alert whose tick is older than this `TIME`")
	fs.BoolVar(&c.drain, "drain", false, "exit once every alert is delivered, dropped or dead; the status is 1 if the webhook accepted none")
	fs.Var(option(&c.options, startingPoint, func(from shard.Option) shard.Option { return from }), "from", "`WHERE` a new notifier begins: start, now or a time (default start)")
	fs.Var(option(&c.options, someText, shard.WithName), "name", "`NAME` of this member (default the host's name and the process ID)")
	fs.Var(option(&c.options, between(1, 4096), shard.WithConcurrency), "concurrency", "`N` owners or symbols of a shard at once (default 8, or 128 over all shards)")
	replicasFlag(fs, &c.waitReplicas)
	monitorFlag(fs, &c.http)
	cmd.PersistentFlags().StringVar(&c.notifier.Name, "notifier", "", "`NAME` under which progress is kept; each name gets every alert (default webhook, or stream:NAME)")
	cmd.AddCommand(c.operations()...)
	return cmd
}

func (c *notifyCommand) name() string {
	if c.stream != "" {
		return cmp.Or(c.notifier.Name, "stream:"+c.stream)
	}
	return cmp.Or(c.notifier.Name, webhookNotifier)
}

func (c *notifyCommand) run(ctx context.Context, _ []string) error {
	n := c.notifier
	n.Name, n.Logger, n.Tracer = c.name(), c.log, c.tracer
	options := append([]shard.Option{shard.WithGrace(c.finishTime())}, c.options...)
	if c.drain {
		options = append(options, shard.Drain())
	}
	switch {
	case (c.webhook == "") == (c.stream == ""):
		return usagef("give either --webhook URL or --stream NAME")
	case c.stream == c.topic:
		return usagef("--stream cannot be %s: that is the stream of the ticks", c.topic)
	case c.webhook != "":
		hook, err := c.newWebhook(ticker.AlertColumns())
		if err != nil {
			return usageError{err}
		}
		defer hook.Close()
		n.Sink = c.deliveries.watch(hook.Deliver)
	}
	return untilStopped(ctx, c.withExisting(ctx, func(topic existing) error {
		m := member{http: c.http, outputs: c.outputNames(), group: n.Name, kind: "alert"}
		if c.stream != "" {
			m.outputs = m.outputs[:1]
		}
		m.count = func(watch *monitor.Monitor) {
			n.OnStale = watch.Counter("stale_total", "Records that this notifier dropped for their age.")
		}
		err := c.runMember(ctx, m, func(ctx context.Context, watching ...shard.Option) error {
			return c.deliver(ctx, n, topic.Topic, append(options, watching...))
		})
		if err != nil || !c.drain || ctx.Err() != nil {
			return err
		}
		return c.judgeDrain(ctx, topic)
	}))
}

func (c *notifyCommand) deliver(ctx context.Context, n live.Notifier, topic *shard.Topic, options []shard.Option) error {
	if c.stream == "" {
		return n.Run(ctx, topic, c.group, options...)
	}
	return c.withRedis(ctx, func(rdb redis.UniversalClient) error {
		to, err := shard.Open(ctx, rdb, c.stream, shard.WaitReplicas(c.waitReplicas), shard.WithLogger(c.log))
		if err != nil {
			return err
		}
		return n.RunToStream(ctx, topic, c.group, to, options...)
	})
}
