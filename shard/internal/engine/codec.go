package engine

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Codec stores and copies states of type S. A stored state is a revision,
// its schema version as a uvarint, and what S or else encoding/json makes of it.
type Codec[S any] struct {
	shape
	stateless bool
	binary    bool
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
func NewCodec[S any]() (*Codec[S], error) {
	t := reflect.TypeFor[S]()
	c := &Codec[S]{stateless: t.Size() == 0}
	c.inspect(t, true, map[visit]bool{})
	_, c.binary = as[binaryState](new(S))
	if v, ok := as[versioned](new(S)); ok {
		c.version = uint64(v.StateVersion())
	}
	if c.hidden != "" && !c.binary && !c.stateless {
		return nil, fmt.Errorf("JSON would drop the field %s of the state: export it, tag it `json:\"-\"`, "+
			"or give %v the methods MarshalBinary and UnmarshalBinary", c.hidden, t)
	}
	return c, nil
}

func (c *Codec[S]) append(dst []byte, s *S) ([]byte, error) {
	dst = binary.AppendUvarint(dst, c.version)
	var data []byte
	var err error
	if !c.binary {
		data, err = json.Marshal(s)
	} else if appender, ok := as[encoding.BinaryAppender](s); ok {
		return appender.AppendBinary(dst)
	} else {
		marshaler, _ := as[binaryState](s)
		data, err = marshaler.MarshalBinary()
	}
	return append(dst, data...), err
}

// Decode reads a stored state into s, which must be zero.
func (c *Codec[S]) Decode(stored string, s *S) error {
	return c.decode([]byte(stored[min(len(stored), wire.RevisionSize):]), s)
}

func (c *Codec[S]) decode(data []byte, s *S) error {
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
func (c *Codec[S]) detach(s *S) error {
	if !c.deep {
		return nil
	}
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
func (c *Codec[S]) check(s *S) error {
	if c.binary || !c.fallible {
		return nil
	}
	if _, err := json.Marshal(s); err != nil {
		return fmt.Errorf("encode the state: %w", err)
	}
	return nil
}

// shape is what reflection tells of a state's type.
type shape struct {
	deep     bool   // assignment does not copy all of it
	fallible bool   // JSON refuses some of its values
	hidden   string // a field that JSON would drop
}

type visit struct {
	t      reflect.Type
	inJSON bool
}

// inspect walks t. Where inJSON, encoding/json would walk it too.
func (s *shape) inspect(t reflect.Type, inJSON bool, done map[visit]bool) {
	if t == reflect.TypeFor[time.Time]() || done[visit{t, inJSON}] {
		return
	}
	done[visit{t, inJSON}] = true
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		inJSON = false
	}
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			stored := inJSON && f.Tag.Get("json") != "-"
			if stored && !f.IsExported() && f.Name != "_" && (!f.Anonymous || f.Type.Kind() != reflect.Struct) {
				s.hidden = t.String() + "." + f.Name
			}
			s.inspect(f.Type, stored, done)
		}
	case reflect.Array:
		s.inspect(t.Elem(), inJSON, done)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		s.deep = true
		s.inspect(t.Elem(), inJSON, done)
	case reflect.Interface, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		s.deep, s.fallible = true, s.fallible || inJSON
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128:
		s.fallible = s.fallible || inJSON
	}
}
