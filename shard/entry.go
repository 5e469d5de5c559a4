package shard

import (
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// An Entry is an entry of the plain stream.
type Entry struct{ entry *store.PlainEntry }

// Lookup returns one of the entry's fields, and whether it has it.
func (e Entry) Lookup(field string) (string, bool) { return e.entry.Field(field) }

// A Decoder makes a record of a plain entry. After an error the entry is a dead
// letter, unless the error is [ErrFiltered]. It may be called concurrently.
type Decoder func(Entry) (key string, value []byte, err error)

// An Encoder appends the names and values of the plain entry for a record.
type Encoder func(fields []string, key string, value []byte) ([]string, error)

// ErrFiltered is a [Decoder]'s answer for an entry that is of no interest.
var ErrFiltered = errors.New("the entry is filtered out")

func encodeKeyValue(fields []string, key string, value []byte) ([]string, error) {
	return append(fields, "key", key, "value", string(value)), nil
}

func decodeKeyValue(e Entry) (string, []byte, error) {
	key, hasKey := e.Lookup("key")
	value, hasValue := e.Lookup("value")
	if !hasKey || !hasValue {
		return "", nil, errors.New(`the entry needs the fields "key" and "value"`)
	}
	return key, []byte(value), nil
}

// record is what a plain entry stands for.
type record struct {
	key   string
	value []byte
	ext   wire.Ext
}

// decode reads an entry. Ext is empty, and lends its memory to the record's
// extensions. No entry can make it panic.
func (d Decoder) decode(e *store.PlainEntry, ext wire.Ext) (r record, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the decoder panicked: %v", p)
		}
	}()
	if e.Addressee != "" {
		d = decodeKeyValue
	}
	if r.key, r.value, err = d(Entry{e}); err != nil {
		return r, err
	}
	ext = e.AppendExt(ext)
	r.ext = ext.WithOrigin(e.Origin) // which is ours, and not held to the limit
	return r, wire.Check(r.key, r.value, ext)
}

// deadLetter returns the letter of an entry that is given up on.
func deadLetter(e *store.PlainEntry, key string, cause error) wire.Letter {
	l := e.Letter()
	l.Fail(cause)
	l.Key, l.Attempts = []byte(key), max(e.Deliveries, 1)
	return l
}
