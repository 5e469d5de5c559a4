// Package notify delivers the outputs of a group to other programs. Users meet its Notifier as
// live.Notifier. The rest serves ticklane's own packages, and is not for users.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/tracing"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/settings"
)

// Calls is how many keys of an output are delivered at once, and minConcurrency how many of a shard at least.
const Calls, minConcurrency = 128, 8

// A Notifier delivers a group's alerts, or another of its outputs, at least once. Alerts with
// an owner are in order for each owner, and all else for each key.
type Notifier struct {
	// Name is that of its own group on the output. Notifiers of one name
	// share the work, and each name gets every record.
	Name string
	// Post delivers one result, as a JSON object. After an error it is given that again, before any
	// later one of its owner or key, unless the error is [shard.Permanent].
	Post func(ctx context.Context, eventID string, object []byte) error
	// Output is "alerts" by default, or "candles", "ticklane.quotes" or an output of another handler.
	Output string
	// Every is the interval of quotes, a second by default.
	Every time.Duration
	// MaxAge, if set, drops an alert or a quote once its tick's time is that long ago, and another record once its storing is.
	MaxAge time.Duration
	// OnStale, if set, is told of each. See also [Stale].
	OnStale func()
	// OnHold, if set, is told why the endpoint refuses all records, and of nil when that has ended.
	OnHold func(error)
	// MaxRequests, if set, is how often a second this member calls Post at most.
	MaxRequests float64
	// MaxLen, if set, is how many entries the stream of [Notifier.RunToStream] keeps.
	MaxLen int64
	Logger *zap.Logger
	// Tracer, if set, continues the trace of the tick that fired an alert, in the context of Post.
	Tracer trace.Tracer
}

// Run waits for the group to exist, and then runs as [shard.Consume] does, with
// the same options. An owner or a key whose record fails delays no other.
func (n Notifier) Run(ctx context.Context, topic *shard.Topic, group string, opts ...shard.Option) error {
	if n.Post == nil {
		return errors.New("a notifier needs a Post")
	}
	return n.run(ctx, topic, group, func(ctx context.Context, d delivery, output *shard.Topic) error {
		d.hold = &hold{log: d.Logger, onHold: d.OnHold, settings: output.Settings(d.Name)}
		if err := d.hold.forget(ctx); err != nil {
			return err
		}
		if d.Output == records.Alerts {
			return d.consumeAlerts(ctx, output, opts)
		}
		return d.consume(ctx, output, func(ticker.Alert) bool { return true }, opts)
	})
}

// A delivery is one run of a Notifier.
type delivery struct {
	Notifier
	topic *shard.Topic
	group string
	view  view
	limit *rate.Limiter
	gate  *gate
	hold  *hold
	// running ends the waits for which a stop is not to wait.
	running context.Context
}

// run opens the output, and subscribes to quotes for as long as work delivers them.
func (n Notifier) run(ctx context.Context, topic *shard.Topic, group string, work func(context.Context, delivery, *shard.Topic) error) error {
	n.Logger, n.Output, n.Every = cmp.Or(n.Logger, zap.NewNop()), cmp.Or(n.Output, records.Alerts), cmp.Or(n.Every, time.Second)
	d := delivery{n, topic, group, viewRaw, rate.NewLimiter(cmp.Or(rate.Limit(n.MaxRequests), rate.Inf), 1), new(gate), nil, ctx}
	output, err := d.open(ctx)
	if err != nil {
		return err
	}
	if n.Output == records.Quotes {
		catchUp := func(ctx context.Context, since time.Time) error { return d.catchUp(ctx, output, since) }
		stop, err := settings.Subscribe(ctx, d.topic, d.group, d.Every, d.Logger, catchUp)
		if err != nil {
			return err
		}
		defer stop()
	}
	return work(ctx, d, output)
}

// open also chooses the view.
func (d *delivery) open(ctx context.Context) (*shard.Topic, error) {
	err := committed.AwaitGroup(ctx, d.topic, d.group, false)
	if errors.Is(err, shard.ErrNotFound) {
		d.Logger.Info("waiting for the group's first member", zap.String("group", d.group))
		err = committed.AwaitGroup(ctx, d.topic, d.group, true)
	}
	if err != nil {
		return nil, err
	}
	evaluates, err := settings.IsEvaluator(ctx, d.topic, d.group)
	own, known := views[d.Output]
	switch {
	case err != nil:
		return nil, err
	case !evaluates && d.Output == records.Quotes:
		return nil, fmt.Errorf("group %q is no evaluator, and has no quotes", d.group)
	case !evaluates && d.Output == records.Alerts:
		d.view = viewAlertOrRaw
	case !evaluates:
	case !known:
		return nil, fmt.Errorf("group %q is an evaluator, whose results are alerts, candles and quotes, not %q", d.group, d.Output)
	default:
		d.view = own
	}
	return d.topic.Output(ctx, d.group, d.Output)
}

func (d delivery) consume(ctx context.Context, output *shard.Topic, wanted func(ticker.Alert) bool, opts []shard.Option) error {
	defaults := []shard.Option{shard.WithConcurrency(max(minConcurrency, Calls/output.Shards())), shard.WithTimeout(2 * maxPause)}
	handle := func(call context.Context, r *shard.Record, t *tally) error {
		defer t.dropIfZero(r)
		res, err := d.view(r)
		if alert, _ := res.content.(ticker.Alert); err != nil || !wanted(alert) || !d.isOurs(res) {
			return shard.Permanent(err)
		}
		if res.eventID == "" {
			res.eventID = records.EventID(d.group, r, d.Output)
		}
		return d.deliver(call, r, res, t)
	}
	return shard.Consume(ctx, output, d.Name, tracing.Handler(d.Tracer, "notify", handle), slices.Concat(defaults, opts)...)
}
