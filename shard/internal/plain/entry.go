package plain

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// An Entry is an entry that some client added to the plain stream.
type Entry struct {
	// At is its ID in the source, and ID that in the plain stream.
	At, ID wire.ID
	// Part is the ID of the dead letter, if it stands for one that was only a row of that entry.
	Part wire.ID
	// After is the entry before it in the source, if that is known.
	After wire.ID
	// Deliveries counts this one too. It is 0 outside a competing group.
	Deliveries int
	// Addressee is the one group that it is for, if it was never in the plain stream.
	Addressee string
	// Record is set in place of fields if it is one of the many records of an entry.
	Record *wire.Message
	// unread is set if it has been a dead letter without ever giving a record.
	unread bool
	// Fields are its names and values in turn. They are not read if it is Oversized.
	Fields    []string
	Oversized bool
}

// With returns e with other names and values.
func (e *Entry) With(fields []string) Entry {
	other := *e
	other.Fields = fields
	return other
}

// All yields the entry's names and values.
func (e *Entry) All(yield func(name, value string) bool) {
	for i := 0; i+1 < len(e.Fields) && yield(e.Fields[i], e.Fields[i+1]); {
		i += 2
	}
}

// Field returns one of the entry's fields.
func (e *Entry) Field(name string) (string, bool) {
	for i := len(e.Fields) - 2; i >= 0; i -= 2 {
		if e.Fields[i] == name {
			return e.Fields[i+1], true
		}
	}
	return "", false
}

// The fields that hold an entry's idempotency key and, after the prefix, its headers.
// An addressed one can name the plain entry that it is to follow.
const (
	idempotencyField = "event_id"
	headerPrefix     = "header."
	followsField     = "after"
	// emitterField has, as JSON, where a record of EmitTo comes from.
	emitterField = "ticklane.emitter"
)

type emitter struct {
	Topic string  `json:"topic"`
	Group string  `json:"group"`
	Key   []byte  `json:"key"`
	ID    wire.ID `json:"id"`
	Hops  uint8   `json:"hops"`
	// Origin has the source, the two parts of the position, and the index of the record's own.
	Origin [4]uint64 `json:"origin,omitzero"`
}

func appendEmitter(ext wire.Ext, text string) wire.Ext {
	var from emitter
	if json.Unmarshal([]byte(text), &from) != nil {
		return ext
	}
	if o := from.Origin; o != [4]uint64{} {
		ext = ext.WithOrigin(wire.Origin{Source: o[0], Position: wire.ID{Major: o[1], Minor: o[2]}, Index: o[3]})
	}
	return ext.WithEmitter(wire.Emitter{Topic: from.Topic, Group: from.Group, Key: string(from.Key), ID: from.ID}).WithHops(int(min(from.Hops, 127)))
}

// Follows returns the last plain entry that is to be handled before an addressed one.
func (e *Entry) Follows() (id wire.ID) {
	if text, ok := e.Field(followsField); ok && e.Addressee != "" {
		id, _ = wire.ParseID(text) // or it follows none
	}
	return id
}

// IdempotencyKey returns the entry's, or "".
func (e *Entry) IdempotencyKey() string {
	key, _ := e.Field(idempotencyField)
	return key
}

// AppendHeaders adds the entry's headers to ext, by name, and where it comes from and goes to.
func (e *Entry) AppendHeaders(ext wire.Ext) wire.Ext {
	var headers []string
	for field, value := range e.All {
		if strings.HasPrefix(field, headerPrefix) {
			headers = append(headers, field)
		} else if field == emitterField {
			ext = appendEmitter(ext, value)
		}
	}
	slices.Sort(headers)
	for _, field := range slices.Compact(headers) {
		value, _ := e.Field(field)
		ext = ext.WithHeader(field[len(headerPrefix):], value)
	}
	if e.Addressee != "" {
		ext = ext.WithAddressee(e.Addressee)
	}
	return ext
}

// extFields counts the fields that become extensions of the entry's record.
func (e *Entry) extFields() (n int) {
	for name := range e.All {
		if name == idempotencyField || name == emitterField || name == followsField && e.Addressee != "" || strings.HasPrefix(name, headerPrefix) {
			n++
		}
	}
	return n
}

// AppendExtFields adds the names and values from which an entry's methods read ext.
func AppendExtFields(fields []string, ext wire.Ext) []string {
	if key := ext.IdempotencyKey(); key != "" {
		fields = append(fields, idempotencyField, key)
	}
	if id, ok := ext.After(); ok && ext.Addressee() != "" {
		fields = append(fields, followsField, id.String())
	}
	if from, ok := ext.Emitter(); ok {
		o, _ := ext.Origin()
		origin := [4]uint64{o.Source, o.Position.Major, o.Position.Minor, o.Index}
		text, _ := json.Marshal(emitter{from.Topic, from.Group, []byte(from.Key), from.ID, uint8(ext.Hops()), origin}) // these always encode
		fields = append(fields, emitterField, string(text))
	}
	for name, value := range ext.Headers() {
		fields = append(fields, headerPrefix+name, value)
	}
	return fields
}

// Size returns the bytes of the entry's fields.
func (e *Entry) Size() (bytes int) {
	for _, text := range e.Fields {
		bytes += len(text)
	}
	return bytes
}

// Message returns the entry as a message that has yet to fail.
func (e *Entry) Message() wire.Message {
	if e.Record != nil {
		return *e.Record
	}
	m := wire.Message{ID: e.OwnID(), Created: wire.TimeOf(e.ID)}
	if m.ID != e.ID {
		m.Entry = e.ID
	}
	if e.Addressee != "" {
		m.Ext = m.Ext.WithAddressee(e.Addressee)
	}
	for _, text := range e.Fields {
		m.Fields = append(m.Fields, []byte(text))
	}
	return m
}

// These set apart from the plain stream's IDs those of addressed records, of an entry's rows, and of a retried letter's.
const addressedIDs, partIDs, retriedIDs = 1e9, 2e9, 1e15

// OwnID is the ID that no other entry or dead letter has.
func (e *Entry) OwnID() wire.ID { return cmp.Or(e.Part, e.ID) }

// PartID returns the ID of a row of the entry: of a dead letter, or in a competing group of a record.
func (e *Entry) PartID(row uint64) wire.ID {
	switch {
	case row == 0 && e.Part != wire.ID{}:
		return e.Part
	case e.unread: // the other rows of its entry may be there too
		return wire.ID{Major: e.At.Major, Minor: retriedIDs + e.At.Minor<<20 + row}
	}
	return wire.ID{Major: e.ID.Major, Minor: partIDs + e.ID.Minor<<20 + row}
}
