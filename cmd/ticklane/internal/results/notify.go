package results

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control/watch"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/notify"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/settings"
)

// webhookNotifier is the name of a webhook's notifier, unless --notifier gives another.
const webhookNotifier = "webhook"

type notifyCommand struct {
	*cli.App
	notifier live.Notifier
	webhookFlags
	stream, http, of string
	drain            bool
	options          []shard.Option
	deliveries       deliveries
}

func newNotifyCommand(a *cli.App) *cobra.Command {
	c := &notifyCommand{App: a}
	cmd := &cobra.Command{
		Use:   "notify --webhook URL | --stream NAME",
		Short: "Deliver alerts, candles, quotes or another output to a webhook or a stream",
		Long: `Deliver the group's alerts, or with --of its closed candles, its quotes or any other
output. Alerts are in order for each owner, and all else for each symbol or key. Start
several to share the work.

A stream gets each record exactly once, as an entry of text fields. A webhook gets each
at least once, as a POST of JSON with an Idempotency-Key.

  401 403 404 405 410   The notifier is held until the webhook accepts a record. If it
                        accepts others, only this record's owner or key waits.
  429 503               With Retry-After, all requests are slowed, and this one waits so long.
  409                   It is tried for two minutes, and then is a dead letter. So answer
                        2xx to a repeat that is done.
  any other 4xx         It is a dead letter, but for 408 and 425.

After any other failure, or a redirect, a record is tried again without end, and no sooner
than Retry-After, while other keys go on. The pauses double from 250 ms to 30 s, and from
the fifth failure the record is listed as a held dead letter.

The fields in a --body are escaped for JSON, or for the form, XML or HTML that a Content-Type
header names. A record that lacks one becomes a dead letter. The URL, the token and the
headers are never logged. Quotes are delivered only while an evaluator is running.

Redis remembers how far each notifier has come, and keeps the records that it has yet
to deliver. So forget one that is no longer wanted.`,
		Example: `  TICKLANE_TOKEN=secret ticklane notify --webhook https://example.com/alerts --max-age 10m
  ticklane notify --webhook https://example.com/send --body message.json --header 'X-Api-Key: $KEY'
  ticklane notify --stream price-alerts
  ticklane notify --of quotes --every 250ms --stream quotes --maxlen 100000`,
		Args: cli.Takes(0, 0),
		RunE: a.Runs(c.run),
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	c.add(fs)
	fs.Var(flags.Parsed(&c.notifier.MaxRequests, "", flags.Amount), "max-requests", "this process makes at most `N` requests a second")
	fs.StringVar(&c.stream, "stream", "", "add each record to the Redis stream `NAME`")
	fs.Var(flags.Parsed(&c.notifier.MaxLen, "", flags.Between[int64](1, 1<<40)), "maxlen", "keep the last `N` entries of the stream, read or not")
	fs.Var(flags.Parsed(&c.notifier.Every, "", quoteInterval), "every", "deliver a symbol's quote at most once in this `TIME` (default 1s)")
	fs.Var(flags.Parsed(&c.notifier.MaxAge, "", flags.AtLeast(time.Millisecond)), "max-age", "drop a record that is, or whose tick is, older than this `TIME`")
	fs.BoolVar(&c.drain, "drain", false, "exit once the records stored so far are delivered, dropped or dead; the status is 1 if any stay held, or the webhook accepted none")
	fs.Var(cli.Option(&c.options, cli.StartingPoint, func(from shard.Option) shard.Option { return from }), "from", "`WHERE` a new notifier begins: start, now or a time (default start)")
	cli.NameFlag(fs, &c.options)
	fs.Var(cli.Option(&c.options, flags.Between(1, 4096), shard.WithConcurrency), "concurrency", "`N` owners or symbols of a shard at once (default 8, or 128 over all shards)")
	cli.ReplicasFlag(fs, &c.WaitReplicas)
	cli.MonitorFlag(fs, &c.http)
	cmd.PersistentFlags().StringVar(&c.notifier.Name, "notifier", "", "`NAME` under which progress is kept; each name gets every record (default webhook, or stream:NAME)")
	cmd.PersistentFlags().Var(flags.Parsed(&c.of, records.Alerts, flags.SomeText), "of", "the `OUTPUT` to deliver: alerts, candles, quotes, or one that a handler emits to")
	flags.IgnoreVariable(cmd.PersistentFlags(), "of")
	cmd.AddCommand(c.operations()...)
	return cmd
}

func quoteInterval(text string) (time.Duration, error) {
	d, err := flags.AtLeast(10 * time.Millisecond)(text)
	if err != nil || d > time.Minute {
		return 0, errors.New("give a duration from 10ms to 1m")
	}
	return d, nil
}

// resolveOutput makes "quotes" the name of an evaluator's output of them. A group that does not exist yet is taken to be one.
func resolveOutput(ctx context.Context, topic cli.Existing, group, name string) (string, error) {
	if name != "quotes" {
		return name, nil
	}
	groups, err := topic.Admin.Groups(ctx)
	evaluates, askErr := settings.IsEvaluator(ctx, topic.Topic, group)
	if evaluates || !slices.Contains(groups, group) {
		name = records.Quotes
	}
	return name, cmp.Or(err, askErr)
}

func (c *notifyCommand) name() string {
	if c.stream != "" {
		return cmp.Or(c.notifier.Name, "stream:"+c.stream)
	}
	return cmp.Or(c.notifier.Name, webhookNotifier)
}

func (c *notifyCommand) run(ctx context.Context, _ []string) error {
	n := c.notifier
	n.Name, n.Logger, n.Tracer = c.name(), c.Log, c.Tracer
	options := append([]shard.Option{shard.WithGrace(c.FinishTime())}, c.options...)
	if c.drain {
		options = append(options, shard.Drain())
	}
	switch {
	case (c.webhook == "") == (c.stream == ""):
		return cli.Usagef("give either --webhook URL or --stream NAME")
	case c.stream == c.Topic:
		return cli.Usagef("--stream cannot be %s: that is the stream of the ticks", c.Topic)
	case n.MaxLen > 0 && c.stream == "" || n.MaxRequests > 0 && c.webhook == "":
		return cli.Usagef("--maxlen is for a --stream, and --max-requests for a --webhook")
	case n.Every > 0 && c.of != "quotes":
		return cli.Usagef("--every is for --of quotes")
	case c.webhook != "":
		hook, err := c.newWebhook(notify.Fields(c.of))
		if err != nil {
			return cli.Usage(err)
		}
		defer hook.Close()
		n.Post, n.OnHold = c.deliveries.watch(hook.Post), c.deliveries.onHold
	}
	return cli.UntilStopped(ctx, c.WithExisting(ctx, func(topic cli.Existing) (err error) {
		if n.Output, err = resolveOutput(ctx, topic, c.Group, c.of); err != nil {
			return err
		}
		if err := c.claimName(ctx, topic, n.Output); err != nil {
			return err
		}
		m := cli.Member{HTTP: c.http, Drain: c.drain, Outputs: outputNames(n.Output), Group: n.Name, Kind: cmp.Or(map[string]string{"alerts": "alert", "candles": "candle", "quotes": "quote"}[c.of], "record")}
		if c.stream != "" {
			m.Outputs = m.Outputs[:1]
		}
		m.Count = func(monitor *watch.Monitor) {
			n.OnStale = monitor.Counter("stale_total", "Records that this notifier dropped for their age.")
			monitor.Held = c.deliveries.held
		}
		err = c.RunMember(ctx, m, func(ctx context.Context, watching ...shard.Option) error {
			return c.deliver(ctx, n, topic, append(options, watching...))
		})
		if err != nil || !c.drain || ctx.Err() != nil {
			return err
		}
		return c.judgeDrain(ctx, topic)
	}))
}

func (c *notifyCommand) deliver(ctx context.Context, n live.Notifier, topic cli.Existing, options []shard.Option) error {
	post := func(ctx context.Context) error { return n.Run(ctx, topic.Topic, c.Group, options...) }
	if c.stream == "" && c.drain {
		return c.deliveries.untilHeld(ctx, post)
	} else if c.stream == "" {
		return post(ctx)
	}
	to, err := shard.Open(ctx, topic.Redis, c.stream, shard.WaitReplicas(c.WaitReplicas), shard.WithLogger(c.Log))
	if err != nil {
		return err
	}
	return n.RunToStream(ctx, topic.Topic, c.Group, to, options...)
}
