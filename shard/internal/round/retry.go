package round

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/sched"
)

// A Backoff spaces the attempts at a call: 10 ms at first, and at most half a second.
type Backoff struct {
	Failures int
	Until    time.Time
}

// Fail enters one more failure in a row.
func (b *Backoff) Fail(now time.Time) {
	b.Failures++
	pause := min(5*time.Millisecond<<min(b.Failures, 10), 500*time.Millisecond)
	b.Until = now.Add(pause - time.Duration(now.UnixNano())%(pause/4))
}

// A Retrier is how a publisher or a member waits for Redis.
type Retrier struct {
	Scheduler sched.Scheduler
	Log       *zap.Logger
	// GiveUp, if set, is told of an error that is not known to pass, and has not.
	GiveUp func(error)
	// HungUp, if set, is closed before the client is. The failures that follow from that are not worth a warning.
	HungUp <-chan struct{}

	mu     sync.Mutex
	logged map[string]time.Time
	streak resp.Streak
}

// Warn logs a message at most once in ten seconds, however many shards have cause to.
func (r *Retrier) Warn(message string, fields ...zap.Field) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.logged == nil {
		r.logged = map[string]time.Time{}
	}
	if now := r.Scheduler.Now(); now.Sub(r.logged[message]) >= 10*time.Second && !sched.Closed(r.HungUp) {
		r.logged[message] = now
		r.Log.Warn(message, fields...)
	}
}

// Note enters a failure after which something is tried again.
func (r *Retrier) Note(err error, now time.Time) {
	r.mu.Lock()
	hopeless := r.streak.Hopeless(err, now)
	r.mu.Unlock()
	if hopeless && r.GiveUp != nil {
		r.GiveUp(fault.FatalError{Err: fmt.Errorf("the server has kept giving an error that is not known to pass, for %v: %w", resp.UnknownFor, err)})
	}
}

// Again reports whether a call that ended with err is to be tried again, once b has passed.
func (r *Retrier) Again(b *Backoff, err error, now time.Time) bool {
	if !fault.Retriable(err) {
		*b = Backoff{}
		return false
	}
	r.Note(err, now)
	r.Warn("waiting for Redis", zap.Error(err))
	b.Fail(now)
	return true
}

// Do repeats a call until it succeeds or ctx ends, or its error is an answer rather than a mishap.
func (r *Retrier) Do(ctx context.Context, call func() error) error {
	for b := (Backoff{}); ; {
		err := call()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if now := r.Scheduler.Now(); !r.Again(&b, err, now) || !sched.Sleep(ctx, r.Scheduler, b.Until.Sub(now)) {
			return err
		}
	}
}
