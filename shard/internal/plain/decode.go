package plain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// One entry gives at most so many records, with so many bytes. Those for one slot lie in one append.
const (
	MaxRecords = 100_000
	maxBytes   = 16 << 20
)

// ErrFiltered is a Decoder's answer for an entry that is of no interest.
var ErrFiltered = errors.New("the entry is filtered out")

var errTooMany = fmt.Errorf("the entry is over the limit of %d records or %d MiB of them", MaxRecords, maxBytes>>20)

// A Decoder makes records of an entry. The nil one reads the fields key and value.
type Decoder func(*Entry, *Decoded) error

// EncodeKeyValue appends the fields that the nil Decoder reads.
func EncodeKeyValue(fields []string, key string, value []byte) ([]string, error) {
	return append(fields, "key", key, "value", string(value)), nil
}

// decodeKeyValue keeps an entry's fields only if its record would else lack something.
func decodeKeyValue(e *Entry, out *Decoded) error {
	key, hasKey := e.Field("key")
	value, hasValue := e.Field(wire.ValueField)
	switch {
	case !hasKey:
		return errors.New(`the entry has no field "key": add one, or name another as with --fields key=order_id`)
	case hasValue && len(e.Fields) == 2*(2+e.extFields()):
		out.Add(key, []byte(value), nil)
	default:
		out.AddWhole(key, out.id)
	}
	return nil
}

// A Record is one that an entry has given.
type Record struct {
	Key   string
	Value []byte
	Ext   wire.Ext
}

// Decoded is what has become of the latest entry. The bytes of
// earlier entries' records stay as they are, until Reset.
type Decoded struct {
	Records []Record
	// Dead are the parts of it that were rejected.
	Dead []wire.Message

	entry *Entry
	// raised is the ID that the entry has in the shards.
	raised wire.ID
	// Every record gets the entry's headers, and one made from its idempotency key.
	headers wire.Ext
	id      string
	buf     []byte
	size    int
	err     error
}

// Reset lets d use the memory of all its records again.
func (d *Decoded) Reset() { d.buf = d.buf[:0] }

// Many reports whether the entry is more than one record or dead letter.
func (d *Decoded) Many() bool { return len(d.Records) > 1 || len(d.Dead) > 0 }

// row is the number of the next part.
func (d *Decoded) row() uint64 { return uint64(len(d.Records) + len(d.Dead)) }

// nextID is the entry's idempotency key, numbered from the second part on.
func (d *Decoded) nextID() string {
	if n := d.row(); n > 0 && d.id != "" {
		return d.id + "#" + strconv.FormatUint(n, 10)
	}
	return d.id
}

// admit counts one more part.
func (d *Decoded) admit(bytes int) bool {
	d.size += bytes
	if d.size > maxBytes || d.row() >= MaxRecords {
		d.err = cmp.Or(d.err, errTooMany)
	}
	return d.err == nil
}

// Add copies a record.
func (d *Decoded) Add(key string, value []byte, own wire.Ext) {
	if !d.admit(len(key) + len(value) + len(own) + len(d.headers) + len(d.id)) {
		return
	}
	start := len(d.buf)
	ext := wire.Ext(append(d.buf, value...))
	middle := len(ext)
	ext = append(append(ext, own...), d.headers...)
	if d.id != "" && own.IdempotencyKey() == "" {
		ext = ext.WithIdempotencyKey(d.nextID())
	}
	d.err = wire.Check(key, value, ext[middle:]) // what follows is ours, and not held to the limit
	if d.raised != d.entry.ID {
		ext = ext.WithOwnEntry(d.entry.ID)
	}
	row := d.row()
	if d.entry.unread {
		ext = ext.WithOrigin(wire.Origin{Source: wire.SourceOfRetried, Position: d.entry.At, Index: row})
	}
	d.buf = ext.WithEntry(d.raised, row)
	d.Records = append(d.Records, Record{key, d.buf[start:middle:middle], d.buf[middle:len(d.buf):len(d.buf)]})
}

// AddWhole adds the one record of an entry, which has all of its fields, and this idempotency key or none.
func (d *Decoded) AddWhole(key, idempotencyKey string) {
	value, _ := d.entry.Field(wire.ValueField)
	if size := d.entry.Size() - len(value); size > wire.MaxValue {
		d.err = fmt.Errorf("the entry's fields have %d bytes; the limit is %d", size, wire.MaxValue)
	}
	d.id = idempotencyKey
	d.Add(key, []byte(value), nil)
	if d.err == nil {
		r := &d.Records[len(d.Records)-1]
		start := len(d.buf) - len(r.Ext)
		d.buf = wire.Ext(d.buf).WithFields(d.entry.Fields)
		r.Ext = slices.Clip(d.buf[start:])
	}
}

// Reject makes a dead letter of a part of the entry. Its fields are those of an entry with that part alone.
func (d *Decoded) Reject(cause error, fields []string) {
	fields = AppendExtFields(fields, d.headers[:len(d.headers):len(d.headers)].WithIdempotencyKey(d.nextID()))
	part := d.entry.With(fields)
	part.Part = d.entry.PartID(d.row())
	if d.admit(part.Size()) {
		d.Dead = append(d.Dead, Dead(&part, "", cause, time.Now()))
	}
}

// Decode reads an entry of a topic into out, and gives its records the ID that it has in the shards. After an
// error, they are of no use but for their keys. No entry can make it panic.
func (decode Decoder) Decode(e *Entry, raised wire.ID, out *Decoded) (err error) {
	*out = Decoded{Records: out.Records[:0], entry: e, raised: raised, headers: out.headers[:0], buf: out.buf}
	if m := e.Record; m != nil {
		out.Records = append(out.Records, Record{string(m.Key), m.Value, m.Ext})
		return nil
	} else if e.Oversized {
		return errOversized
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the decoder panicked: %v", p)
		}
	}()
	if decode == nil || e.Addressee != "" {
		decode = decodeKeyValue
	}
	out.headers, out.id = e.AppendHeaders(out.headers), e.IdempotencyKey()
	switch err = decode(e, out); {
	case err != nil || out.err != nil:
		return cmp.Or(err, out.err)
	case out.row() == 0:
		return ErrFiltered
	}
	return nil
}

// Dead returns the dead letter of an entry that is given up on.
func Dead(e *Entry, key string, cause error, now time.Time) wire.Message {
	m := e.Message()
	m.Fail(cause, now)
	m.Key, m.Attempts = []byte(key), max(e.Deliveries, 1)
	return m
}
