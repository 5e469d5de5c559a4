package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/tracing"
	"github.com/ticklane/ticklane/ticker"
)

const (
	// notifyCalls is how many keys of an output are delivered at once, and notifyConcurrency how many of a shard at least.
	notifyCalls, notifyConcurrency = 128, 8
	// maxPause bounds a [Later].
	maxPause = time.Hour
	// A webhook's conflict is tried again for maxConflict, after pauses that double.
	maxConflict        = 2 * time.Minute
	firstConflictPause = 250 * time.Millisecond
	maxConflictPause   = 15 * time.Second
)

// A Sink delivers one alert. After an error it is given the alert again, before
// any later one of that owner or symbol, unless the error is [shard.Permanent].
type Sink func(context.Context, ticker.Alert) error

// Later is a Sink's error that asks for a pause, of an hour at most, before the
// alert is tried again. A member that takes the symbol over does not know of it.
type Later struct {
	error
	Pause time.Duration
}

// Unwrap returns why the alert was not delivered.
func (l Later) Unwrap() error { return l.error }

// A Notifier delivers a group's alerts, or another of its outputs, at least once. Alerts with
// an owner are in order for each owner, and all else for each key.
type Notifier struct {
	// Name is that of its own group on the output, and for alerts on the [OwnersOutput] too. Notifiers of one name
	// share the work, and each name gets every record.
	Name string
	Sink Sink
	// Output is [AlertsOutput] by default. For [NotifiedQuotes], Every is the interval to ask for, a second by default.
	Output string
	Every  time.Duration
	// Post, if set, stands in for the Sink, and gets a record of any output as a JSON object: see [ResultFields].
	Post func(ctx context.Context, eventID string, object []byte) error
	// MaxAge, if set, drops an alert or a quote once its tick's time is that long ago, and another record once its storing is.
	MaxAge time.Duration
	// OnStale, if set, is told of each. See also [Stale].
	OnStale func()
	// MaxRequests, if set, is how often a second this member calls the Sink at most.
	MaxRequests float64
	// MaxLen, if set, is how many entries the stream of [Notifier.RunToStream] keeps.
	MaxLen int64
	Logger *zap.Logger
	// Tracer, if set, continues the trace of the tick that fired an alert, in the Sink's context.
	Tracer trace.Tracer
}

// Run waits for the group to exist, and then runs as [shard.Consume] does, with
// the same options. An owner or a key whose record fails delays no other.
func (n Notifier) Run(ctx context.Context, topic *shard.Topic, group string, opts ...shard.Option) error {
	return n.run(ctx, topic, group, func(ctx context.Context, d delivery, output *shard.Topic) error {
		if d.Output != AlertsOutput {
			return d.consume(ctx, output, func(ticker.Alert) bool { return true }, opts)
		}
		owners, err := topic.Output(ctx, group, OwnersOutput)
		if err != nil {
			return err
		}
		byOwner, err := d.byOwner(ctx, output, owners)
		if err != nil {
			return err
		}
		both, ctx := errgroup.WithContext(ctx)
		d.running = ctx
		both.Go(func() error { return d.consume(ctx, output, func(a ticker.Alert) bool { return !byOwner(a) }, opts) })
		both.Go(func() error { return d.consume(ctx, owners, byOwner, opts) })
		return both.Wait()
	})
}

// A delivery is one run of a Notifier.
type delivery struct {
	Notifier
	topic *shard.Topic
	group string
	view  view
	limit *rate.Limiter
	// running ends the waits for which a stop is not to wait.
	running context.Context
}

// run opens the output, and asks for quotes for as long as work delivers them.
func (n Notifier) run(ctx context.Context, topic *shard.Topic, group string, work func(context.Context, delivery, *shard.Topic) error) error {
	n.Logger, n.Output, n.Every = cmp.Or(n.Logger, zap.NewNop()), cmp.Or(n.Output, AlertsOutput), cmp.Or(n.Every, time.Second)
	d := delivery{n, topic, group, viewRaw, rate.NewLimiter(cmp.Or(rate.Limit(n.MaxRequests), rate.Inf), 1), ctx}
	output, err := d.open(ctx)
	if err != nil {
		return err
	}
	if n.Output == string(NotifiedQuotes) {
		stop, err := repeat(ctx, AskEvery, func(ctx context.Context) error { return d.askForQuotes(ctx, output) })
		if err != nil {
			return err
		}
		defer stop()
	}
	return work(ctx, d, output)
}

// open also chooses the view.
func (d *delivery) open(ctx context.Context) (*shard.Topic, error) {
	err := findGroup(ctx, d.topic, d.group, false)
	if errors.Is(err, shard.ErrNotFound) {
		d.Logger.Info("waiting for the group's first member", zap.String("group", d.group))
		err = findGroup(ctx, d.topic, d.group, true)
	}
	if err != nil {
		return nil, err
	}
	evaluates, err := IsEvaluator(ctx, d.topic, d.group)
	switch own, known := views[d.Output]; {
	case err != nil:
		return nil, err
	case !evaluates && d.Output == string(NotifiedQuotes):
		return nil, fmt.Errorf("group %q is no evaluator, and has no quotes", d.group)
	case !evaluates && d.Output == AlertsOutput:
		d.view = viewAlertOrRaw
	case !evaluates:
	case !known:
		return nil, fmt.Errorf("group %q is an evaluator, whose results are alerts, candles and quotes, not %q", d.group, d.Output)
	case d.Output != AlertsOutput && d.topic.Format() == 1:
		return nil, fmt.Errorf("deliver candles or quotes: %w", shard.ErrOldFormat)
	default:
		d.view = own
	}
	return d.topic.Output(ctx, d.group, d.Output)
}

func (d delivery) consume(ctx context.Context, output *shard.Topic, wanted func(ticker.Alert) bool, opts []shard.Option) error {
	defaults := []shard.Option{shard.WithConcurrency(max(notifyConcurrency, notifyCalls/output.Shards())), shard.WithTimeout(2 * maxPause)}
	handle := func(call context.Context, r *shard.Record, t *tally) error {
		defer t.dropIfZero(r)
		res, err := d.view(r)
		if alert, _ := res.content.(ticker.Alert); err != nil || !wanted(alert) {
			return shard.Permanent(err)
		}
		if res.eventID == "" {
			res.eventID = digestOf(d.group, r, d.Output)
		}
		return d.deliver(call, r, res, t)
	}
	return shard.Consume(ctx, output, d.Name, tracing.Handler(d.Tracer, "notify", handle), slices.Concat(defaults, opts)...)
}

// ownersSetting has, for a notifier that read the alerts before it read the owners, when it began to.
const ownersSetting = "ticker.owners_since"

// byOwner returns the test of which alerts are delivered from the [OwnersOutput]. That has kept nothing for a notifier before it came.
func (d delivery) byOwner(ctx context.Context, alerts, owners *shard.Topic) (func(ticker.Alert) bool, error) {
	var since time.Time
	known := func(output *shard.Topic) bool {
		_, _, err := shard.State[tally](ctx, output, d.Name, "")
		return !errors.Is(err, shard.ErrNotFound)
	}
	if known(alerts) && !known(owners) {
		since = time.Now()
	}
	text, err := alerts.Settings(d.Name).Init(ctx, ownersSetting, since.UTC().Format(time.RFC3339Nano))
	if err == nil {
		since, err = time.Parse(time.RFC3339Nano, text)
	}
	return func(a ticker.Alert) bool { return a.Owner != "" && !a.FiredAt.Before(since) }, err
}

func (d delivery) awaitTurn(call context.Context) error {
	if d.MaxRequests == 0 {
		return nil
	}
	waiting, cancel := context.WithCancel(call)
	defer cancel()
	defer context.AfterFunc(d.running, cancel)()
	return d.limit.Wait(waiting)
}

func (d delivery) stale(res result) bool { return d.MaxAge > 0 && time.Since(res.time) > d.MaxAge }

// dropStale tells of a result that is too old, and reports whether it is.
func (d delivery) dropStale(r *shard.Record, res result) bool {
	if !d.stale(res) {
		return false
	}
	d.Logger.Info("dropped a stale record", about(r, res), zap.Time("time", res.time))
	if d.OnStale != nil {
		d.OnStale()
	}
	return true
}

func (d delivery) send(call context.Context, res result) error {
	if alert, ok := res.content.(ticker.Alert); ok && d.Post == nil {
		return d.Sink(call, alert)
	} else if d.Post == nil {
		return shard.Permanent(errors.New("the record is no alert, and the notifier has no Post"))
	}
	object, err := json.Marshal(res.content)
	if err != nil {
		return shard.Permanent(err)
	}
	return d.Post(call, res.eventID, object)
}

// deliver is one attempt. It waits out a conflict itself: attempts have no end,
// and a drain would leave the record held after a few of them.
func (d delivery) deliver(call context.Context, r *shard.Record, res result, t *tally) error {
	deadline := time.Now().Add(maxConflict)
	for backoff := firstConflictPause; ; backoff = min(2*backoff, maxConflictPause) {
		if !d.stale(res) {
			if err := d.awaitTurn(call); err != nil {
				return err
			}
		}
		if d.dropStale(r, res) {
			t.Stale++
			return nil
		}
		err := d.send(call, res)
		if err == nil || call.Err() != nil {
			return err
		}
		d.Logger.Warn("cannot deliver a record", about(r, res), zap.Int("attempt", r.Attempt()), zap.Error(err))

		later, _ := errors.AsType[Later](err)
		pause := min(later.Pause, maxPause)
		if !errors.Is(err, errConflict) {
			return shard.RetryAfter(err, pause)
		}
		pause = min(max(pause, backoff), time.Until(deadline))
		if pause <= 0 {
			return shard.Permanent(err)
		}
		select {
		case <-time.After(pause):
		case <-call.Done():
			return err
		case <-d.running.Done():
			return err
		}
	}
}

// A tally is a notifier's state for a key.
type tally struct{ Stale int64 }

func (t *tally) dropIfZero(r *shard.Record) {
	if t.Stale == 0 {
		r.DeleteState()
	}
}

// Stale returns how many records of one of a group's outputs a notifier has dropped for their age.
func Stale(ctx context.Context, topic *shard.Topic, group, output, notifier string) (n int64, err error) {
	if topic, err = topic.Output(ctx, group, output); err == nil {
		err = shard.States(ctx, topic, notifier, func(_ string, t *tally) error {
			n += t.Stale
			return nil
		})
	}
	return n, err
}

func about(r *shard.Record, res result) zap.Field {
	var subject zap.Field
	if a, ok := res.content.(ticker.Alert); ok {
		subject = zap.String("symbol", a.Symbol)
	} else {
		subject = zap.String("key", r.Key())
	}
	return zap.Inline(zap.DictObject(subject, zap.String("event_id", res.eventID)))
}
