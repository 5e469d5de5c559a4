package store

import (
	"context"
	"errors"
	"fmt"
)

// A topic's meta has two formats: that of its frames, for publishers, and that of all else.
const (
	framesFormat = 1
	format       = 2
	formatField  = "members_format"
)

var reserveScript = newScript("reserve")

// ErrOldFormat is what an earlier release has stored. Only package migrate reads that.
var ErrOldFormat = errors.New("an earlier release has stored it; stop the members, and run ticklane upgrade")

// A formatError is a topic that this build cannot read, and no upgrade by it would help.
type formatError struct{ error }

func checkFormat(meta map[string]string) error {
	frames := number(meta["format"])
	stored := max(number(meta[formatField]), frames)
	switch {
	case stored < format:
		return ErrOldFormat
	case stored > format:
		return formatError{fmt.Errorf("it is stored in format %d, and this build reads only format %d", stored, format)}
	case frames != framesFormat:
		return formatError{fmt.Errorf("its frames are in format %d, and this build reads only format %d", frames, framesFormat)}
	}
	return nil
}

// reservedKey returns a key beside g's roster that holds a set. A member that is too old to look
// at the format ends with an error when it tries to list itself there.
func (g *Group) reservedKey() string {
	if g.Competing {
		return g.Task(Plain).key(partReservedCompeting)
	}
	return g.space().key(partReserved)
}

// Reserve fills the reserved keys of g and of the router.
func (g *Group) Reserve(ctx context.Context) error { return g.Topic.reserve(ctx, g.reservedKey()) }

func (t *Topic) reserve(ctx context.Context, keys ...string) error {
	keys = append([]string{t.home.key(partMeta), t.Router().key(partReserved)}, keys...)
	return t.run(ctx, reserveScript.call(keys, t.id, "this topic is in format 2, and needs a newer ticklane"))
}
