package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// These end whoever meets them.
var (
	ErrNotFound = errors.New("it does not exist")
	ErrLost     = errors.New("data was lost")
	ErrDeleted  = errors.New("the group was deleted")
	ErrFramed   = errors.New("the topic is fed with frames, which a competing group would never see; " +
		"use another topic, and publish plain entries to it")
)

// These end only an owner's present lease.
var (
	ErrFenced  = errors.New("another member holds the lease")
	ErrRewound = errors.New("the server has gone back to an earlier state")
)

var (
	// ErrSealed is the end of a shard whose keys have moved to the next generation.
	ErrSealed = errors.New("the shard is sealed")
	// ErrResharding is a step that has to wait for a reshard, or is overtaken by one.
	ErrResharding = errors.New("a reshard is in hand")
	// ErrPaused is an append that an operator holds back.
	ErrPaused = errors.New("the topic's publishers are paused")
)

// ErrUnreplicated is a write that the master has, but too few replicas.
var ErrUnreplicated = errors.New("too few replicas have the write")

// A FullError is a log at its size, with records that Group has not handled.
type FullError struct{ Group string }

func (e FullError) Error() string {
	if e.Group == "" {
		return "the topic is at its size limit, and has no group to handle the records"
	}
	return fmt.Sprintf("the size limit is reached with records that group %q has yet to handle", e.Group)
}

// A MovedError is a producer's mark that is not where the producer left it.
type MovedError struct{ Mark string }

func (e MovedError) Error() string { return fmt.Sprintf("the producer's mark is at %q", e.Mark) }

// A CompetingError is a competing group that keeps frames off a topic.
type CompetingError struct{ Group string }

func (e CompetingError) Error() string {
	return fmt.Sprintf("the competing group %q would never see frames; publish plain entries, or delete that group", e.Group)
}

// A ConflictError is a competing commit that came too late for some entries or keys.
type ConflictError struct{ Gone, Stale []string }

func (e ConflictError) Error() string {
	return fmt.Sprintf("%d entries are no longer pending and %d keys have changed", len(e.Gone), len(e.Stale))
}

// A CorruptError is something stored that cannot be read. It halts its shard.
type CorruptError struct{ Err error }

func (e CorruptError) Error() string { return e.Err.Error() }
func (e CorruptError) Unwrap() error { return e.Err }

// refusal turns a script's status into an error.
func refusal(status string, detail []string) error {
	switch status {
	case "ok":
		return nil
	case "lost":
		return fmt.Errorf("%w: the topic has vanished from Redis or was replaced", ErrLost)
	case "deleted":
		return ErrDeleted
	case "framed":
		return ErrFramed
	case "fenced":
		return ErrFenced
	case "rewound":
		return ErrRewound
	case "sealed":
		return ErrSealed
	case "resharding":
		return ErrResharding
	case "paused":
		return ErrPaused
	case "full":
		return FullError{detail[0]}
	case "moved":
		return MovedError{detail[0]}
	case "competing":
		return CompetingError{detail[0]}
	case "conflict":
		gone := 1 + int(number(detail[0]))
		return ConflictError{Gone: detail[1:gone], Stale: detail[gone:]}
	}
	return fmt.Errorf("a script gave the unknown status %q", status)
}

// Fatal reports whether trying again is useless.
func Fatal(err error) bool {
	is := func(target error) bool { return errors.Is(err, target) }
	says := func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) }
	return slices.ContainsFunc([]error{ErrLost, ErrDeleted, ErrFramed, redis.ErrClosed}, is) ||
		errors.As(err, new(CompetingError)) ||
		wrongType(err) || slices.ContainsFunc([]string{"NOPERM", "NOAUTH", "WRONGPASS", "CROSSSLOT"}, says)
}

// OutOfMemory reports whether the server refused a write because it is full.
func OutOfMemory(err error) bool { return redis.IsOOMError(err) }

// number reads a count that a script or Redis wrote. An absent one is 0.
func number(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}
