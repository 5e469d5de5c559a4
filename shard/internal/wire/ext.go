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
)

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
	for b := range e.all(tagEmitter) {
		topic, b, _ := cutField(b)
		group, b, _ := cutField(b)
		key, b, _ := cutField(b)
		id, _, ok := cutID(b)
		return Emitter{string(topic), string(group), string(key), id}, ok
	}
	return Emitter{}, false
}

// WithHops adds the length of the record's chain, which is below 128.
func (e Ext) WithHops(n int) Ext { return append(e, tagHops, 1, byte(n)) }

// Hops returns what WithHops added, or 0.
func (e Ext) Hops() int {
	for b := range e.all(tagHops) {
		n, _ := binary.Uvarint(b)
		return int(min(n, 127))
	}
	return 0
}

func (e Ext) withTimer(name string) Ext { return appendField(append(e, tagTimer), name) }

// Timer returns the name of the timer that the record was, or "".
func (e Ext) Timer() string { return e.text(tagTimer) }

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

// Addressee returns what WithAddressee added, or "".
func (e Ext) Addressee() string { return e.text(tagAddressee) }

// Entry returns the ID that WithEntry added.
func (e Ext) Entry() (ID, bool) { return e.id(tagEntry) }

func (e Ext) entryAndRow() (id ID, row uint64, ok bool) {
	for b := range e.all(tagEntry) {
		id, b, ok = cutID(b)
		row, _ = binary.Uvarint(b)
	}
	return id, row, ok
}

// After returns what WithAfter added.
func (e Ext) After() (ID, bool) { return e.id(tagAfter) }

// id and text are quick for the usual record, which has no extensions.
func (e Ext) id(tag byte) (id ID, ok bool) {
	if len(e) > 0 {
		id, ok = e.findID(tag)
	}
	return id, ok
}

func (e Ext) text(tag byte) string {
	if len(e) == 0 {
		return ""
	}
	return e.findText(tag)
}

func (e Ext) findID(tag byte) (ID, bool) {
	for b := range e.all(tag) {
		id, _, ok := cutID(b)
		return id, ok
	}
	return ID{}, false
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
func (e Ext) IdempotencyKey() string { return e.text(tagIdempotency) }

func (e Ext) findText(tag byte) string {
	for b := range e.all(tag) {
		return string(b)
	}
	return ""
}

// Headers yields what WithHeader added, in order.
func (e Ext) Headers() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for b := range e.all(tagHeader) {
			if name, value, ok := cutField(b); ok && !yield(string(name), string(value)) {
				return
			}
		}
	}
}

func (e Ext) all(tag byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for b := []byte(e); len(b) > 0; {
			field, rest, ok := cutField(b[1:])
			if !ok || b[0] == tag && !yield(field) {
				return
			}
			b = rest
		}
	}
}
