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
	// A conflict is tried again for maxConflict, after pauses that double.
	maxConflict        = 2 * time.Minute
	firstConflictPause = 250 * time.Millisecond
	maxConflictPause   = 15 * time.Second
)

// ErrConflict may mean that an earlier request with the same event ID is still in progress.
// It counts as permanent once it has lasted for two minutes.
var ErrConflict = errors.New("the webhook answered 409 Conflict")

// Later is an error of Post that asks for a pause, of an hour at most, before the
// result is tried again. A member that takes its key over does not know of it.
type Later struct {
	Err   error
	Pause time.Duration
}

func (l Later) Error() string { return l.Err.Error() }

// Unwrap returns why the result was not delivered.
func (l Later) Unwrap() error { return l.Err }

func (d delivery) post(call context.Context, res result) error {
	object, err := json.Marshal(res.content)
	if err != nil {
		return shard.Permanent(err)
	}
	return d.Post(call, res.eventID, object)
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
		err := d.post(call, res)
		if err == nil || call.Err() != nil {
			return err
		}
		d.Logger.Warn("cannot deliver a record", about(r, res), zap.Int("attempt", r.Attempt()), zap.Error(err))

		later, _ := errors.AsType[Later](err)
		pause := min(later.Pause, maxPause)
		if !errors.Is(err, ErrConflict) {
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

func about(r *shard.Record, res result) zap.Field {
	var subject zap.Field
	if a, ok := res.content.(ticker.Alert); ok {
		subject = zap.String("symbol", a.Symbol)
	} else {
		subject = zap.String("key", r.Key())
	}
	return zap.Inline(zap.DictObject(subject, zap.String("event_id", res.eventID)))
}
