package store

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Source is a stream of plain entries that a task reads: the plain stream
// itself, or the task's inbox, whose entries are dead letters to be tried again
// and records that are addressed to its group.
type Source struct {
	Task
	Inbox bool
}

// Sources returns the plain stream, and then the task's inbox.
func (k Task) Sources() [2]Source { return [2]Source{{k, false}, {k, true}} }

func (s Source) stream() string {
	if s.Inbox {
		return s.key(partInbox)
	}
	return s.Topic.Name
}

// A PlainEntry is an entry that some client added to the plain stream.
type PlainEntry struct {
	// At is its ID in the source, and Origin that in the plain stream.
	At, Origin wire.ID
	// After is the entry before it in the source, if that is known.
	After wire.ID
	// Deliveries counts this one too. It is 0 outside a competing group.
	Deliveries int
	// Addressee is the one group that it is for, if it was never in the plain stream.
	Addressee string
	// Record is set in place of fields if it is one of the many records of an entry.
	Record *wire.Message
	fields Reply
}

// With returns e with other names and values.
func (e *PlainEntry) With(fields []string) PlainEntry {
	other, texts := *e, make([]any, len(fields))
	for i, field := range fields {
		texts[i] = field
	}
	other.fields = Reply{texts}
	return other
}

// Fields yields the entry's names and values.
func (e *PlainEntry) Fields(yield func(name, value string) bool) {
	for i := 0; i+1 < e.fields.len() && yield(e.fields.at(i).text(), e.fields.at(i+1).text()); {
		i += 2
	}
}

// Field returns one of the entry's fields.
func (e *PlainEntry) Field(name string) (string, bool) {
	for i := e.fields.len() - 2; i >= 0; i -= 2 {
		if e.fields.at(i).text() == name {
			return e.fields.at(i + 1).text(), true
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
}

func appendEmitter(ext wire.Ext, text string) wire.Ext {
	var from emitter
	if json.Unmarshal([]byte(text), &from) != nil {
		return ext
	}
	return ext.WithEmitter(wire.Emitter{Topic: from.Topic, Group: from.Group, Key: string(from.Key), ID: from.ID}).WithHops(int(min(from.Hops, 127)))
}

// Follows returns the last plain entry that is to be handled before an addressed one.
func (e *PlainEntry) Follows() (id wire.ID) {
	if text, ok := e.Field(followsField); ok && e.Addressee != "" {
		id, _ = wire.ParseID(text) // or it follows none
	}
	return id
}

// IdempotencyKey returns the entry's, or "".
func (e *PlainEntry) IdempotencyKey() string {
	key, _ := e.Field(idempotencyField)
	return key
}

// AppendHeaders adds the entry's headers to ext, by name, and where it comes from and goes to.
func (e *PlainEntry) AppendHeaders(ext wire.Ext) wire.Ext {
	var headers []string
	for i := 0; i < e.fields.len(); i += 2 {
		if field := e.fields.at(i).text(); strings.HasPrefix(field, headerPrefix) {
			headers = append(headers, field)
		} else if field == emitterField {
			ext = appendEmitter(ext, e.fields.at(i+1).text())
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

// AppendExtFields adds the names and values from which an entry's methods read ext.
func AppendExtFields(fields []string, ext wire.Ext) []string {
	if key := ext.IdempotencyKey(); key != "" {
		fields = append(fields, idempotencyField, key)
	}
	if id, ok := ext.After(); ok && ext.Addressee() != "" {
		fields = append(fields, followsField, id.String())
	}
	if from, ok := ext.Emitter(); ok {
		text, _ := json.Marshal(emitter{from.Topic, from.Group, []byte(from.Key), from.ID, uint8(ext.Hops())}) // these always encode
		fields = append(fields, emitterField, string(text))
	}
	for name, value := range ext.Headers() {
		fields = append(fields, headerPrefix+name, value)
	}
	return fields
}

// Size returns the bytes of the entry's fields.
func (e *PlainEntry) Size() (bytes int) {
	for text := range e.fields.items() {
		bytes += len(text.text())
	}
	return bytes
}

// Message returns the entry as a message that has yet to fail.
func (e *PlainEntry) Message() wire.Message {
	if e.Record != nil {
		return *e.Record
	}
	m := wire.Message{ID: e.Origin, Created: wire.TimeOf(e.Origin)}
	if e.Addressee != "" {
		m.Ext = m.Ext.WithAddressee(e.Addressee)
	}
	fields := e.fields.fields()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		m.Fields = append(m.Fields, []byte(name), []byte(fields[name]))
	}
	return m
}

// entries reads a list of the source's entries. If they lie next to each other, each knows the one before.
func (s Source) entries(reply Reply, adjacent bool, deliveries int) ([]PlainEntry, error) {
	entries := make([]PlainEntry, reply.len())
	for i := range entries {
		it := itemOf(reply.at(i))
		entries[i] = PlainEntry{At: it.id, Origin: it.id, Deliveries: deliveries, fields: it.fields}
		if adjacent && i > 0 {
			entries[i].After = entries[i-1].At
		}
		if s.Inbox && it.fields.len() > 0 {
			if err := s.unwrap(&entries[i]); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// addressedIDs sets the IDs of addressed records apart from the plain stream's.
const addressedIDs = 1_000_000_000

// PartID returns the ID of one of an entry's many records, in a competing group.
func (e *PlainEntry) PartID(i int) wire.ID {
	return wire.ID{Major: e.Origin.Major, Minor: 2*addressedIDs + e.Origin.Minor<<20 + uint64(i)}
}

// unwrap makes an entry of the inbox what it stands for.
func (s Source) unwrap(e *PlainEntry) error {
	text, revived := e.Field(wire.Revive)
	if !revived && s.group != nil {
		e.Addressee = s.group.Name
		e.Origin.Minor += addressedIDs
		return nil
	}
	m, err := decodeMessage(text)
	fields := make([]string, len(m.Fields))
	for i, field := range m.Fields {
		fields[i] = string(field)
	}
	*e = e.With(fields)
	e.Origin, e.Addressee = m.ID, m.Ext.Addressee()
	if _, decoded := m.Ext.Origin(); decoded && len(fields) == 0 {
		e.Record = &m
	}
	return err
}
