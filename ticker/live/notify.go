package live

import (
	"cmp"
	"context"
	"errors"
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

// A Notifier delivers a group's alerts at least once. Those with an owner are in order for
// each owner, and the others for each symbol.
type Notifier struct {
	// Name is that of its own group on the [AlertsOutput] and the [OwnersOutput]. Notifiers of one name
	// share the work, and each name gets every alert.
	Name string
	Sink Sink
	// MaxAge, if set, drops an alert once its tick's time is that long ago.
	MaxAge time.Duration
	// OnStale, if set, is told of each. See also [Stale].
	OnStale func()
	// MaxRequests, if set, is how often a second this member calls the Sink at most.
	MaxRequests float64
	Logger      *zap.Logger
	// Tracer, if set, continues the trace of the tick that fired an alert, in the Sink's context.
	Tracer trace.Tracer
}

// Run waits for the group to exist, and then runs as [shard.Consume] does, with
// the same options, on both outputs. An owner or a symbol whose alert fails delays no other.
func (n Notifier) Run(ctx context.Context, topic *shard.Topic, group string, opts ...shard.Option) error {
	both, ctx := errgroup.WithContext(ctx)
	d := n.newDelivery(ctx)
	for _, name := range []string{AlertsOutput, OwnersOutput} {
		output, err := d.open(ctx, topic, group, name)
		if err != nil {
			both.Go(func() error { return err })
			break
		}
		both.Go(func() error { return d.consume(ctx, output, name == AlertsOutput, opts) })
	}
	return both.Wait()
}

// A delivery is one run of a Notifier.
type delivery struct {
	Notifier
	limit *rate.Limiter
	// running ends the waits for which a stop is not to wait.
	running context.Context
}

func (n Notifier) newDelivery(running context.Context) delivery {
	n.Logger = cmp.Or(n.Logger, zap.NewNop())
	return delivery{n, rate.NewLimiter(cmp.Or(rate.Limit(n.MaxRequests), rate.Inf), 1), running}
}

func (d delivery) open(ctx context.Context, topic *shard.Topic, group, name string) (*shard.Topic, error) {
	output, err := openOutput(ctx, topic, group, name, false)
	if errors.Is(err, shard.ErrNotFound) {
		d.Logger.Info("waiting for the group's first member", zap.String("group", group))
		return openOutput(ctx, topic, group, name, true)
	}
	return output, err
}

func (d delivery) consume(ctx context.Context, output *shard.Topic, skipOwned bool, opts []shard.Option) error {
	defaults := []shard.Option{shard.WithConcurrency(max(notifyConcurrency, notifyCalls/output.Shards())), shard.WithTimeout(2 * maxPause)}
	handle := func(call context.Context, r *shard.Record, t *tally) error {
		defer t.dropIfZero(r)
		alert, err := ViewAlert(r)
		if err != nil || skipOwned && alert.Owner != "" {
			return shard.Permanent(err)
		}
		return d.deliver(call, r, alert, t)
	}
	return shard.Consume(ctx, output, d.Name, tracing.Handler(d.Tracer, "notify", handle), slices.Concat(defaults, opts)...)
}

func (d delivery) stale(alert ticker.Alert) bool {
	return d.MaxAge > 0 && time.Since(alert.Time) > d.MaxAge
}

// deliver is one attempt. It waits out a conflict itself: attempts have no end,
// and a drain would leave the alert held after a few of them.
func (d delivery) deliver(call context.Context, r *shard.Record, alert ticker.Alert, t *tally) error {
	deadline := time.Now().Add(maxConflict)
	for backoff := firstConflictPause; ; backoff = min(2*backoff, maxConflictPause) {
		if !d.stale(alert) {
			if err := d.limit.Wait(call); err != nil {
				return err
			}
		}
		if d.stale(alert) {
			d.Logger.Info("dropped a stale alert", about(alert), zap.Time("time", alert.Time))
			if t.Stale++; d.OnStale != nil {
				d.OnStale()
			}
			return nil
		}
		err := d.Sink(call, alert)
		if err == nil || call.Err() != nil {
			return err
		}
		d.Logger.Warn("cannot deliver an alert", about(alert), zap.Int("attempt", r.Attempt()), zap.Error(err))

		later, _ := errors.AsType[Later](err)
		pause := min(later.Pause, maxPause)
		if !errors.Is(err, errConflict) {
			return shard.RetryAfter(err, pause)
		}
		if pause = min(max(pause, backoff), time.Until(deadline)); pause <= 0 {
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

func about(a ticker.Alert) zap.Field {
	return zap.Inline(zap.DictObject(zap.String("symbol", a.Symbol), zap.String("event_id", a.EventID)))
}
