package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// These end whoever meets them.
var (
	ErrNotFound = errors.New("it does not exist")
	ErrLost     = errors.New("data was lost")
	ErrClosed   = errors.New("the client is closed")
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
	case "refused":
		return fmt.Errorf("the commit cannot be made: %s", detail[0])
	case "torn":
		return CorruptError{fmt.Errorf("a commit failed midway, and may have left a part of its effects (%s); "+
			"to go on all the same, delete the field torn of that hash", detail[0])}
	case "acked":
		return parseAcked(detail[0])
	case "conflict":
		gone := 1 + int(number(detail[0]))
		return ConflictError{Gone: detail[1:gone], Stale: detail[gone:]}
	}
	return fmt.Errorf("a script gave the unknown status %q", status)
}

// A Class says what is to be done about an error.
type Class int

const (
	// Transient is a mishap: the same call is to be tried again.
	Transient Class = iota
	// Backpressure is a wait that someone wants, and that has no time limit.
	Backpressure
	// Outdated is a call that rests on what is no longer so.
	Outdated
	// Corrupt is something stored that cannot be used until someone mends it.
	Corrupt
	// Fatal ends the publisher or the member.
	Fatal
)

// Classify returns an error's class. A refused password is transient, since it may be about to be renewed.
func Classify(err error) Class {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	switch {
	case is(ErrLost, ErrDeleted, ErrFramed, ErrClosed, ErrOldFormat, ErrNoTimers) || has[CompetingError](err) || has[formatError](err) || says(err, "WRONGTYPE", "NOPERM", "CROSSSLOT"):
		return Fatal
	case has[CorruptError](err) || has[wire.StateError](err):
		return Corrupt
	case is(ErrFenced, ErrRewound, ErrSealed) || has[ConflictError](err) || has[AckedError](err) || has[MovedError](err):
		return Outdated
	case is(ErrPaused) || has[FullError](err):
		return Backpressure
	}
	return Transient
}

// Retriable reports whether a call that has failed is to be tried again.
func Retriable(err error) bool { return err != nil && Classify(err) <= Backpressure }

// OutOfMemory reports whether the server refused a write because it is full.
func OutOfMemory(err error) bool { return says(err, "OOM") }

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// A ServerError is an error that Redis has sent, as go-redis marks it.
type ServerError interface {
	error
	RedisError()
}

// says looks for a code anywhere in a reply, since some servers first name the script.
func says(err error, codes ...string) bool {
	reply, ok := errors.AsType[ServerError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.Contains(" "+reply.Error(), " "+code+" ") })
}
