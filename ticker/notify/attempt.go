package notify

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

const (
	// maxPause bounds a [Later].
	maxPause = time.Hour
	// A conflict is tried again for maxConflict. The pauses after one, or after a refusal, double.
	maxConflict              = 2 * time.Minute
	firstBackoff, maxBackoff = 250 * time.Millisecond, 15 * time.Second
)

// ErrConflict may mean that an earlier request with the same event ID is still in progress.
// It counts as permanent once it has lasted for two minutes.
var ErrConflict = errors.New("the webhook answered 409 Conflict")

// Later is an error of Post that asks for a pause, of an hour at most, before the
// result is tried again. A member that takes its key over does not know of it.
type Later struct {
	Err   error
	Pause time.Duration
	// ForAll asks it of the other results too.
	ForAll bool
}

func (l Later) Error() string { return l.Err.Error() }

// Unwrap returns why the result was not delivered.
func (l Later) Unwrap() error { return l.Err }

// A Refusal is an error of Post that is about the endpoint, such as a wrong token. It holds the notifier, and
// counts against the record only if the endpoint accepts others.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }

// Unwrap returns why the result was not delivered.
func (r Refusal) Unwrap() error { return r.Err }

func (d delivery) post(call context.Context, res result) error {
	object, err := json.Marshal(res.content)
	if err != nil {
		return shard.Permanent(err)
	}
	return d.Post(call, res.eventID, object)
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

// deliver is one attempt. It waits out a conflict and a refusal of all records itself, since those are no fault of this one.
func (d delivery) deliver(call context.Context, r *shard.Record, res result, t *tally) error {
	waiting, cancel := context.WithCancel(call)
	defer cancel()
	defer context.AfterFunc(d.running, cancel)()
	deadline := time.Now().Add(maxConflict)
	accepted, _ := d.gate.successes()
	// A record that has failed while others got through tells nothing of the endpoint.
	alone := r.Attempt() > 1 && accepted > 0
	for backoff, first := firstBackoff, !alone; ; backoff, first = min(2*backoff, maxBackoff), false {
		stale, err := d.request(call, waiting, r, res, first)
		if stale {
			t.Stale++
		}
		if err == nil || waiting.Err() != nil {
			return err
		}
		d.Logger.Warn("cannot deliver a record", about(r, res), zap.Int("attempt", r.Attempt()), zap.Error(err))
		later, _ := errors.AsType[Later](err)
		pause, stopped := min(later.Pause, maxPause), error(nil)
		switch _, refused := errors.AsType[Refusal](err); {
		case refused && !alone:
			if now, _ := d.gate.successes(); !first && now == accepted {
				d.hold.set(call, err)
			}
			alone, stopped = d.gate.awaitSuccess(waiting, accepted, max(pause, backoff))
		case !errors.Is(err, ErrConflict):
			return shard.RetryAfter(err, pause)
		case time.Now().Before(deadline):
			stopped = sleep(waiting, min(max(pause, backoff), time.Until(deadline)), nil)
		default:
			return shard.Permanent(err)
		}
		if stopped != nil {
			return err
		}
	}
}

// request posts a result in its turn, unless it is stale by then.
func (d delivery) request(call, waiting context.Context, r *shard.Record, res result, first bool) (stale bool, err error) {
	if d.dropStale(r, res) {
		return true, nil
	}
	pass, err := d.gate.enter(waiting)
	if err != nil {
		return false, err
	}
	if err = d.limit.Wait(waiting); err == nil && d.dropStale(r, res) {
		d.gate.leave(pass, false, errNotSent)
		return true, nil
	} else if err == nil {
		err = d.post(call, res)
	}
	d.gate.leave(pass, first, err)
	if err == nil {
		d.hold.set(call, nil)
	}
	return false, err
}

var errNotSent = errors.New("no request was made")

func about(r *shard.Record, res result) zap.Field {
	var subject zap.Field
	if a, ok := res.content.(ticker.Alert); ok {
		subject = zap.String("symbol", a.Symbol)
	} else {
		subject = zap.String("key", r.Key())
	}
	return zap.Inline(zap.DictObject(subject, zap.String("event_id", res.eventID)))
}
