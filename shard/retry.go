package shard

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// backoff returns the pause after so many failures of Redis in a row: 10 ms at
// first, and at most half a second.
func backoff(failures int) time.Duration {
	pause := min(5*time.Millisecond<<min(failures, 10), 500*time.Millisecond)
	return pause - rand.N(pause/4)
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// trouble logs at most one passing failure in ten seconds, however many shards meet it.
type trouble struct{ quietUntil atomic.Pointer[time.Time] }

func (t *trouble) report(log *zap.Logger, what string, err error, fields ...zap.Field) {
	until, next := t.quietUntil.Load(), time.Now().Add(10*time.Second)
	if (until == nil || time.Now().After(*until)) && t.quietUntil.CompareAndSwap(until, &next) {
		log.Warn(what, append(fields, zap.Error(err))...)
	}
}

// persist repeats a call to Redis until it succeeds or ctx ends, or until its
// error is an answer rather than a mishap.
func (m *member) persist(ctx context.Context, call func() error) error {
	for failures := 1; ; failures++ {
		err := call()
		if err == nil || ctx.Err() != nil || store.Fatal(err) || halts(err) || outdated(err) {
			return err
		}
		m.trouble.report(m.log, "waiting for Redis", err)
		if !sleep(ctx, backoff(failures)) {
			return err
		}
	}
}

// outdated reports whether a call was refused because it rests on what is no longer so.
func outdated(err error) bool {
	return errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrRewound) || errors.Is(err, store.ErrSealed) ||
		errors.As(err, new(store.ConflictError))
}
