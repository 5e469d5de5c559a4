// Package fault has the errors that ticklane's scripts answer with, and says what is to be done about any error.
package fault

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// These end whoever meets them.
var (
	ErrLost    = errors.New("data was lost")
	ErrGone    = fmt.Errorf("%w: the topic has vanished from Redis or was replaced", ErrLost)
	ErrDeleted = errors.New("the group was deleted")
	ErrFramed  = errors.New("the topic is fed with frames, which a competing group would never see; " +
		"use another topic, and publish plain entries to it")
	// ErrOldFormat is what an earlier release has stored. Only package migrate reads that.
	ErrOldFormat = errors.New("an earlier release has stored it; stop the members and publishers, and run ticklane upgrade on it")
	ErrNoTimers  = errors.New("a competing group cannot have timers, since no member owns a key; use an ordered group")
)

// These end only the present lease, or the present batch.
var (
	ErrFenced  = errors.New("another member holds the lease")
	ErrRewound = errors.New("the server has gone back to an earlier state")
	// ErrOvertaken is a competing commit that another has come before.
	ErrOvertaken = errors.New("another consumer was quicker")
	// ErrSealed is the end of a shard whose keys have moved to the next generation.
	ErrSealed = errors.New("the shard is sealed")
)

var (
	// ErrNotFound is a topic, a group or an output that does not exist.
	ErrNotFound = errors.New("it does not exist")
	// ErrStale is a call that has found its slot otherwise than the caller took it to be. Either may be behind the wishes.
	ErrStale = errors.New("the topic has changed meanwhile")
	// ErrResharding is a step that has to wait until a group has crossed to the new shards.
	ErrResharding = errors.New("a reshard is in hand")
	// ErrPaused is an append that an operator holds back.
	ErrPaused = errors.New("the topic's publishers are paused")
	// ErrSpent is a write for which a full server's reserve has no room.
	ErrSpent = errors.New("the server is at its maxmemory and has used up its reserve; raise the limit, or free memory")
	// ErrTooManyDead is a commit with a dead letter for which there is no room.
	ErrTooManyDead = errors.New("dead letters fill the topic's size; retry or drop them")
)

// A FullError is a log that takes no more in one slot. Its Path is known to the script, and the
// Group that has yet to handle its records is known once a trim has been tried.
type FullError struct {
	Path, Group string
	// Piled is set if it is the server that is full, and the log has more than its share of the reserve.
	Piled bool
}

func (e FullError) Error() string {
	log, limit := "the topic", "is at its size limit"
	if strings.Contains(e.Path, "/") {
		log = "the output " + e.Path
	}
	if e.Piled {
		limit = "piles up on a server that is at its maxmemory"
	}
	if _, to, isOutbox := strings.Cut(e.Path, "/@"); isOutbox {
		to, _ = url.QueryUnescape(strings.TrimLeft(to, "@")) // it is ticklane's own
		return fmt.Sprintf("the outbox for %q %s, with records that have yet to leave", to, limit)
	} else if e.Group == "" {
		return fmt.Sprintf("%s %s, and has no group to handle the records", log, limit)
	}
	return fmt.Sprintf("%s %s, with records that group %q has yet to handle", log, limit, e.Group)
}

// A MovedError is a producer's mark that is not where the producer left it.
type MovedError struct{ Mark wire.ID }

func (e MovedError) Error() string { return fmt.Sprintf("the producer's mark is at %v", e.Mark) }

// A CompetingError is a competing group that keeps frames off a topic.
type CompetingError struct{ Group string }

func (e CompetingError) Error() string {
	return fmt.Sprintf("the competing group %q would never see frames; publish plain entries, or delete that group", e.Group)
}

// A RefusedError is a commit that would fail midway, as for a key of the wrong type. It waits until that is mended.
type RefusedError struct{ Reason string }

func (e RefusedError) Error() string { return "the commit cannot be made: " + e.Reason }

// A CorruptError is something stored that cannot be read. It halts its shard.
type CorruptError struct{ Err error }

func (e CorruptError) Error() string { return e.Err.Error() }
func (e CorruptError) Unwrap() error { return e.Err }

// A FatalError is any other that no retry can mend.
type FatalError struct{ Err error }

func (e FatalError) Error() string { return e.Err.Error() }
func (e FatalError) Unwrap() error { return e.Err }

// Torn is the error for a task whose commit has failed midway.
func Torn(reason string) error {
	return CorruptError{fmt.Errorf("a commit failed midway, and may have left a part of its effects (%s); to go on all the same, delete that field", reason)}
}

var byStatus = map[string]error{
	"ok": nil, "deleted": ErrDeleted, "fenced": ErrFenced, "rewound": ErrRewound,
	"stale": ErrStale, "resharding": ErrResharding, "paused": ErrPaused, "spent": ErrSpent, "dead": ErrTooManyDead,
}

// Of returns the error that a script's reply stands for. That is a status, and then its details.
func Of(reply resp.Reply) error {
	status, detail := reply.At(0).Text(), reply.At(1).Text()
	if err, known := byStatus[status]; known {
		return err
	}
	switch status {
	case "full", "piled":
		return FullError{Path: detail, Piled: status == "piled"}
	case "moved":
		mark, _ := wire.ParseID(detail) // zero if there is none
		return MovedError{mark}
	case "refused":
		return RefusedError{detail}
	case "torn":
		return Torn(detail)
	case "lost":
		return fmt.Errorf("%w: %s", ErrLost, detail)
	}
	return FatalError{fmt.Errorf("a script gave the unknown status %q", status)}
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

// Classify returns an error's class.
func Classify(err error) Class {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	switch {
	case err == nil:
		return Transient
	case is(ErrLost, ErrDeleted, ErrFramed, ErrOldFormat, ErrNoTimers, resp.ErrClosed) || Is[CompetingError](err) || Is[FatalError](err) || resp.Permanent(err):
		return Fatal
	case Is[CorruptError](err) || Is[wire.StateError](err):
		return Corrupt
	case is(ErrFenced, ErrRewound, ErrOvertaken, ErrSealed) || Is[MovedError](err):
		return Outdated
	case is(ErrPaused, ErrSpent, ErrTooManyDead) || Is[FullError](err):
		return Backpressure
	}
	return Transient
}

// Retriable reports whether a call that has failed is to be tried again.
func Retriable(err error) bool { return err != nil && Classify(err) <= Backpressure }

// OutOfMemory reports whether the server refused a write because it is full.
func OutOfMemory(err error) bool {
	full, _ := errors.AsType[FullError](err)
	return full.Piled || errors.Is(err, ErrSpent) || resp.Says(err, "OOM")
}

// Is reports whether err wraps an E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
