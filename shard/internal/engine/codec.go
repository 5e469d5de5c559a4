package engine

import (
	"cmp"
	"encoding"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Codec stores and copies states of type S. A stored state is a revision,
// its schema version as a uvarint, and what S or else encoding/json makes of it.
// A panic in a method of S is returned as an error.
type Codec[S any] struct {
	// Warnings are for the log. Each names a method of S that is not used as its
	// author seems to have meant, though no data is lost by that.
	Warnings []string

	shape
	stateless bool
	binary    bool
	appends   bool // through AppendBinary
	version   uint64
}

// The methods that a state may have. Package shard documents them.
type (
	cloner[S any] interface{ Clone() S }
	versioned     interface{ StateVersion() uint }
	upgrader      interface {
		UpgradeState(version uint, data []byte) error
	}
	binaryState interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
)

// as returns s as an I, if it is one.
func as[I, S any](s *S) (I, bool) {
	i, ok := any(s).(I)
	return i, ok
}

// NewCodec refuses a type that would not come back whole from Redis.
func NewCodec[S any]() (_ *Codec[S], err error) {
	defer survive(&err)
	t := reflect.TypeFor[S]()
	c := &Codec[S]{stateless: t.Size() == 0}
	c.inspect(t, true, map[visit]bool{})
	_, c.binary = as[binaryState](new(S))
	if c.binary {
		writer := binaryWriter(t)
		c.appends = writer.name == appendBinary.name
		c.loss = cmp.Or(writer.leavesOut(t), unmarshalBinary.leavesOut(t))
	}
	if v, ok := as[versioned](new(S)); ok {
		c.version = uint64(v.StateVersion())
	} else if stateVersion.nearly(t) {
		return nil, fmt.Errorf("%s, so a state of an older version would be misread and overwritten", stateVersion.ignored(t, "() uint"))
	}
	if c.loss != nil && !c.stateless {
		return nil, c.loss
	}
	c.Warnings = c.nearMisses(t)
	return c, nil
}

// nearMisses describes the methods of t that seem meant for the codec, which cannot use them.
func (c *Codec[S]) nearMisses(t reflect.Type) (warnings []string) {
	if _, ok := as[cloner[S]](new(S)); !ok && c.deep && clone.nearly(t) {
		warnings = append(warnings, clone.ignored(t, "() "+t.String())+", so the state is encoded and decoded for every record")
	}
	if _, ok := as[upgrader](new(S)); !ok && upgradeState.nearly(t) {
		warnings = append(warnings, upgradeState.ignored(t, "(version uint, data []byte) error")+", so a state of an older version halts its shard")
	} else if ok && c.version == 0 {
		warnings = append(warnings, fmt.Sprintf("UpgradeState of %v is never called, since it has no StateVersion above 0", t))
	}
	if !c.binary && (marshalBinary.nearly(t) || appendBinary.nearly(t) || unmarshalBinary.nearly(t)) {
		warnings = append(warnings, fmt.Sprintf("%v is stored as JSON, since *%[1]v does not have both "+
			"MarshalBinary() ([]byte, error) and UnmarshalBinary([]byte) error", t))
	}
	return warnings
}

func (c *Codec[S]) append(dst []byte, s *S) (_ []byte, err error) {
	defer survive(&err)
	dst = binary.AppendUvarint(dst, c.version)
	var data []byte
	switch {
	case c.appends:
		appender, _ := as[encoding.BinaryAppender](s)
		return appender.AppendBinary(dst)
	case c.binary:
		marshaler, _ := as[binaryState](s)
		data, err = marshaler.MarshalBinary()
	default:
		data, err = json.Marshal(s)
	}
	return append(dst, data...), err
}

// Encode returns the stored form of s, with a revision of its own.
func (c *Codec[S]) Encode(s *S) ([]byte, error) { return c.append(wire.NewRevision(), s) }

// Decode reads a stored state into s, which must be zero.
func (c *Codec[S]) Decode(stored string, s *S) error {
	return c.decode([]byte(stored[min(len(stored), wire.RevisionSize):]), s)
}

func (c *Codec[S]) decode(data []byte, s *S) (err error) {
	defer survive(&err)
	version, n := binary.Uvarint(data)
	if n <= 0 {
		return errors.New("it is cut short")
	}
	data = data[n:]
	if u, ok := as[upgrader](s); ok && version < c.version {
		return u.UpgradeState(uint(version), data)
	}
	if version != c.version {
		return fmt.Errorf("it has version %d, and %T reads version %d", version, *s, c.version)
	}
	if c.binary {
		unmarshaler, _ := as[binaryState](s)
		return unmarshaler.UnmarshalBinary(data)
	}
	return json.Unmarshal(data, s)
}

// detach makes s, a plain copy of a state, share nothing with it.
func (c *Codec[S]) detach(s *S) (err error) {
	if !c.deep {
		return nil
	}
	defer survive(&err)
	if cl, ok := as[cloner[S]](s); ok {
		*s = cl.Clone()
		return nil
	}
	data, err := c.append(nil, s)
	if err != nil {
		return fmt.Errorf("copy the state: %w", err)
	}
	*s = *new(S)
	return c.decode(data, s)
}

// check fails the call that made a state which JSON cannot hold, such as a NaN.
// At the Cut it would be too late to blame one key.
func (c *Codec[S]) check(s *S) (err error) {
	if c.binary || !c.fallible {
		return nil
	}
	defer survive(&err)
	if _, err := json.Marshal(s); err != nil {
		return fmt.Errorf("encode the state: %w", err)
	}
	return nil
}

// survive, when deferred, turns a panic into an error. That is one line, since
// it may be shown as the reason why a shard is halted.
func survive(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic at %s: %v", panicSite(), p)
	}
}

// panicSite returns where the present panic began, which encoding/json may have raised anew.
func panicSite() (site string) {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for raised, more := false, true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if f.Function == "runtime.gopanic" {
			raised = true
		} else if raised && !strings.HasPrefix(f.Function, "runtime.") {
			site, raised = fmt.Sprintf("%s:%d", f.File, f.Line), false
		}
	}
	return site
}
