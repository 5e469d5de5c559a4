package engine

import (
	"errors"
	"time"
)

// Policy holds the limits of either mode, most of which a user chooses. All must be set.
type Policy struct {
	Concurrency int
	Timeout     time.Duration
	// A batch has at most BatchSize records, and waits BatchLinger for those.
	BatchSize   int
	BatchLinger time.Duration
	// A timer that is at least ShortestTimer long fires between the records of a key, as if each had a call of its own.
	// Like StateTTL, it can be 0 for none.
	ShortestTimer time.Duration
	// StateTTL is how long a key without a timer keeps its state after its last record.
	StateTTL time.Duration
	// A record is dead after Attempts failures. Then it is skipped, or else held.
	Attempts               int
	Skip                   bool
	MinBackoff, MaxBackoff time.Duration
	// Window is how long an idempotency key is remembered, in record time.
	Window      time.Duration
	ParkedBytes int
	// CacheBytes is divided among the engines of one Factory.
	CacheBytes int
	// The loader rests once Queued records have yet to be taken. It loads the states of Loaded keys at once: a
	// frame can name far more, whose states would be many times its size. Workers wait for a commit at Dirty changes.
	Queued, Loaded, Dirty int
	// CommitEvery is how long work may stay uncommitted while nothing waits for it.
	CommitEvery time.Duration
	// Timed makes the engine fill in the Calls and Arrivals of its changes.
	Timed bool
}

// DefaultPolicy is what package shard documents.
var DefaultPolicy = Policy{
	Concurrency: 1, Timeout: 30 * time.Second, BatchSize: 1000, ShortestTimer: time.Second,
	Attempts: 5, MinBackoff: 250 * time.Millisecond, MaxBackoff: 30 * time.Second,
	Window: time.Hour, ParkedBytes: 16 << 20, CacheBytes: 32 << 20, CommitEvery: 100 * time.Millisecond,
	Queued: 2048, Loaded: 1024, Dirty: 2048,
}

// span returns how far apart in time a key's records in one batch may be, or 0 if that is not limited.
func (p Policy) span() time.Duration {
	span := p.StateTTL
	if timer := p.ShortestTimer + p.BatchLinger; p.ShortestTimer > 0 && (span == 0 || timer < span) {
		span = timer
	}
	return span
}

// A Verdict says what becomes of a record that has failed.
type Verdict int

const (
	// Retry has it tried again after its back-off.
	Retry Verdict = iota
	// Hold lists it as dead, but it is still retried, and its key waits.
	Hold
	// Skip makes it a dead letter, and its key goes on.
	Skip
)

// Judge decides on a record whose last of so many attempts ended with err.
func (p Policy) Judge(attempts int, err error) Verdict {
	switch {
	case isPermanent(err) || attempts >= p.Attempts && p.Skip:
		return Skip
	case attempts >= p.Attempts:
		return Hold
	}
	return Retry
}

// Pause returns how long to wait after so many failed attempts, of which the last ended with err.
func (p Policy) Pause(attempts int, err error) time.Duration {
	if retry, ok := errors.AsType[RetryError](err); ok && retry.After > 0 {
		return min(retry.After, maxPause)
	}
	pause := p.MinBackoff
	for ; attempts > 1 && pause < p.MaxBackoff; attempts-- {
		pause *= 2
	}
	return min(pause, p.MaxBackoff)
}

// A PermanentError is a failure that no retry can mend.
type PermanentError struct{ Err error }

func (e PermanentError) Error() string { return e.Err.Error() }
func (e PermanentError) Unwrap() error { return e.Err }

func isPermanent(err error) bool { return errors.As(err, new(PermanentError)) }

// A RetryError is a failure that says when to try again, up to maxPause.
type RetryError struct {
	Err   error
	After time.Duration
}

const maxPause = 24 * time.Hour

func (e RetryError) Error() string { return e.Err.Error() }
func (e RetryError) Unwrap() error { return e.Err }
