package resp

import (
	"errors"
	"slices"
	"strings"
	"time"
)

var (
	// ErrClosed is a call on a client that is closed.
	ErrClosed = errors.New("the client is closed")
	// ErrUnreplicated is a write that the master has, but too few replicas.
	ErrUnreplicated = errors.New("too few replicas have the write")
)

// A ServerError is an error that Redis has sent, as go-redis marks it.
type ServerError interface {
	error
	RedisError()
}

// Answered reports whether a server has replied, if only with an error.
func Answered(err error) bool {
	_, replied := errors.AsType[ServerError](err)
	return err == nil || replied
}

// Says looks for a code anywhere in a server's error, since some servers first name the script.
func Says(err error, codes ...string) bool {
	reply, ok := errors.AsType[ServerError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.Contains(" "+reply.Error()+" ", " "+code+" ") })
}

// Permanent reports whether only a person can mend an error: a key holds something else, or the ACL forbids the call.
func Permanent(err error) bool { return Says(err, "WRONGTYPE", "NOPERM", "CROSSSLOT") }

// passing are the server's errors that end by themselves, or are known to the server's operator. A refused
// password is among them, since it may be about to be renewed.
var passing = []string{
	"LOADING", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK", "UNBLOCKED", "NOREPLICAS", "NOSCRIPT",
	"BUSY", "OOM", "MISCONF", "NOAUTH", "WRONGPASS", "max number of clients",
}

// UnknownFor is how long an error that is not known to pass is tried again.
const UnknownFor = 30 * time.Second

// A Streak tells an error of unknown kind that does not go away. The zero value has seen none.
type Streak struct{ first, last time.Time }

// Hopeless enters a failure. It reports whether the server has kept giving errors that are not known to pass.
func (s *Streak) Hopeless(err error, now time.Time) bool {
	if err == nil || !Answered(err) || Says(err, passing...) {
		return false
	}
	if now.Sub(s.last) > UnknownFor/3 {
		s.first = now
	}
	s.last = now
	return now.Sub(s.first) >= UnknownFor
}
