package wire

import (
	"encoding/binary"
	"iter"
	"time"
)

// Ext is a record's extensions: each is a tag byte and a field. Readers skip
// the tags that they do not know.
type Ext []byte

const (
	tagAddressee   = iota + 1 // the name of the one group that the record is for
	tagEntry                  // two uvarints: the ID of the plain entry that the record was; then one with its row, unless that is 0
	tagIdempotency            // the idempotency key
	tagHeader                 // a field with the name, then the value
	tagOwnEntry               // two uvarints: the entry's own ID, where the router has raised that of tagEntry above it
	tagAfter                  // two uvarints: the last plain entry that is to be handled before the record
	tagTimer                  // the name of the timer that the record was
	tagEmitter                // the fields topic, group and key, and two uvarints: the record whose handler emitted this one
	tagHops                   // a uvarint: how many records in a row have each caused the next through EmitTo
	tagOrigin                 // 8 bytes of the source, and three uvarints
	tagFields                 // fields with the names and values of the plain entry that the record was, where that of ValueField is left empty
)

// ValueField is the one of a plain entry that is its record's value.
const ValueField = "value"

// WithFields adds the names and values of the entry that the record was, in turn.
func (e Ext) WithFields(fields []string) Ext {
	stored, last := make([]byte, 0, 256), len(fields)-2
	for last >= 0 && fields[last] != ValueField {
		last -= 2
	}
	for i, text := range fields {
		if i == last+1 && last >= 0 {
			text = ""
		}
		stored = appendField(stored, text)
	}
	return appendField(append(e, tagFields), stored)
}

// Fields returns what WithFields added to a record with this value, or nil.
func (e Ext) Fields(value []byte) (fields []string) {
	if !e.Ordinary() {
		fields = DecodeFields(e.field(tagFields))
	}
	for i := len(fields) - 2; i >= 0; i -= 2 {
		if fields[i] == ValueField {
			fields[i+1] = string(value)
			break
		}
	}
	return fields
}

// An Emitter is the record whose handler emitted another, and the group that handled it.
type Emitter struct {
	Topic, Group, Key string
	ID                ID
}

// WithEmitter adds where the record comes from.
func (e Ext) WithEmitter(from Emitter) Ext {
	b := appendField(appendField(appendField(make([]byte, 0, 128), from.Topic), from.Group), from.Key)
	return appendField(append(e, tagEmitter), appendID(b, from.ID))
}

// Emitter returns what WithEmitter added.
func (e Ext) Emitter() (Emitter, bool) {
	topic, b, _ := cutField(e.field(tagEmitter))
	group, b, _ := cutField(b)
	key, b, _ := cutField(b)
	id, _, ok := cutID(b)
	return Emitter{string(topic), string(group), string(key), id}, ok
}

// WithHops adds the length of the record's chain, which is below 128.
func (e Ext) WithHops(n int) Ext { return append(e, tagHops, 1, byte(n)) }

// Hops returns what WithHops added, or 0.
func (e Ext) Hops() int {
	n, _ := binary.Uvarint(e.field(tagHops))
	return int(min(n, 127))
}

func (e Ext) withTimer(name string) Ext { return appendField(append(e, tagTimer), name) }

// Timer returns the name of the timer that the record was, or "".
func (e Ext) Timer() string { return string(e.field(tagTimer)) }

// WithAddressee adds the one group that the record is for.
func (e Ext) WithAddressee(group string) Ext { return appendField(append(e, tagAddressee), group) }

// WithEntry adds the ID of the plain entry that the record came from, and which of its records it is.
func (e Ext) WithEntry(id ID, row uint64) Ext {
	var buf [3 * binary.MaxVarintLen64]byte
	field := appendID(buf[:0], id)
	if row > 0 {
		field = binary.AppendUvarint(field, row)
	}
	return appendField(append(e, tagEntry), field)
}

// WithOwnEntry adds the ID that gives the record its time, if WithEntry was given another.
func (e Ext) WithOwnEntry(id ID) Ext { return e.withID(tagOwnEntry, id) }

// WithAfter makes the record wait for its key's plain entries up to this one.
func (e Ext) WithAfter(id ID) Ext { return e.withID(tagAfter, id) }

func (e Ext) withID(tag byte, id ID) Ext {
	var buf [2 * binary.MaxVarintLen64]byte
	return appendField(append(e, tag), appendID(buf[:0], id))
}

func appendID(b []byte, id ID) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, id.Major), id.Minor)
}

// WithIdempotencyKey adds key, unless it is empty.
func (e Ext) WithIdempotencyKey(key string) Ext {
	if key == "" {
		return e
	}
	return appendField(append(e, tagIdempotency), key)
}

// WithHeader adds a header.
func (e Ext) WithHeader(name, value string) Ext {
	return appendField(append(e, tagHeader), append(appendField(nil, name), value...))
}

// Addressed reports whether there is an Addressee.
func (e Ext) Addressed() bool { return !e.Ordinary() && len(e.field(tagAddressee)) > 0 }

// Addressee returns what WithAddressee added, or "".
func (e Ext) Addressee() string { return string(e.field(tagAddressee)) }

// Entry returns the ID that WithEntry added.
func (e Ext) Entry() (ID, bool) { return e.id(tagEntry) }

// Routed reports whether there is an Entry.
func (e Ext) Routed() bool { return e.field(tagEntry) != nil }

// Ordinary reports whether there is nothing but perhaps an Entry, as for most records. It spares a search for the others.
func (e Ext) Ordinary() bool { return len(e) < 2 || e[0] == tagEntry && int(e[1]) == len(e)-2 }

// Row returns the number that WithEntry added.
func (e Ext) Row() uint64 {
	_, row, _ := e.entryAndRow()
	return row
}

func (e Ext) entryAndRow() (id ID, row uint64, ok bool) {
	id, b, ok := cutID(e.field(tagEntry))
	row, _ = binary.Uvarint(b)
	return id, row, ok
}

// After returns what WithAfter added.
func (e Ext) After() (ID, bool) { return e.id(tagAfter) }

func (e Ext) id(tag byte) (id ID, ok bool) {
	if b := e.field(tag); b != nil {
		id, _, ok = cutID(b)
	}
	return id, ok
}

func cutID(b []byte) (id ID, rest []byte, ok bool) {
	major, n := binary.Uvarint(b)
	if n <= 0 {
		return ID{}, nil, false
	}
	minor, m := binary.Uvarint(b[n:])
	return ID{major, minor}, b[n+max(m, 0):], true
}

// Time returns when the record first reached Redis, given when its frame did.
func (e Ext) Time(appended time.Time) time.Time {
	if len(e) == 0 {
		return appended
	}
	if own, ok := e.id(tagOwnEntry); ok {
		return TimeOf(own)
	}
	if entry, ok := e.Entry(); ok {
		return TimeOf(entry)
	}
	return appended
}

// IdempotencyKey returns what WithIdempotencyKey added, or "".
func (e Ext) IdempotencyKey() string { return string(e.field(tagIdempotency)) }

// Headers yields what WithHeader added, in order.
func (e Ext) Headers() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for b, rest := e.find(tagHeader); b != nil; b, rest = rest.find(tagHeader) {
			if name, value, ok := cutField(b); ok && !yield(string(name), string(value)) {
				return
			}
		}
	}
}

// field returns the first of a tag, or nil. It is inlined, and so is quick for the usual record, which has no extensions.
func (e Ext) field(tag byte) (b []byte) {
	if len(e) > 0 {
		b, _ = e.find(tag)
	}
	return b
}

func (e Ext) find(tag byte) (field []byte, rest Ext) {
	for len(e) > 1 {
		if end := 2 + int(e[1]); e[1] < 0x80 && end <= len(e) {
			field, rest = e[2:end], e[end:]
		} else {
			field, rest, _ = cutField(e[1:])
		}
		if e[0] == tag {
			return field, rest
		}
		e = rest
	}
	return nil, nil
}
