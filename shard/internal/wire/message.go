package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// maxReason bounds the text of a failure.
const maxReason = 2 << 10

// A Message is a record that is kept apart from its stream, parked or dead, in
// either mode or by the router. It is stored as JSON.
type Message struct {
	ID ID `json:"id"`
	// Entry is set if the message is one of the rows of that plain entry, and was rejected.
	Entry ID `json:"entry,omitzero"`
	// Created is when the record first reached Redis.
	Created time.Time `json:"created"`

	Key   []byte `json:"key,omitempty"`
	Value []byte `json:"value,omitempty"`
	Ext   Ext    `json:"ext,omitempty"`
	// Fields are the names and values of a plain entry, in turn. They are kept
	// so that a retry can decode the entry anew.
	Fields [][]byte `json:"fields,omitempty"`

	Attempts int       `json:"attempts,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Failed   time.Time `json:"failed,omitzero"`
	// Held marks a parked message that has used up its attempts.
	Held bool `json:"held,omitempty"`
	// Crashes counts the calls that were announced in Redis and never ended.
	Crashes int `json:"trials,omitempty"`

	// Cause is the error behind Reason, in the process that saw it.
	Cause error `json:"-"`
}

// Size returns about how much memory m takes, and so does Redis for it.
func (m *Message) Size() int {
	const overhead, fieldOverhead = 256, 24
	size := overhead + len(m.Key) + len(m.Value) + len(m.Ext)
	for _, field := range m.Fields {
		size += fieldOverhead + len(field)
	}
	return size
}

// SizeOf adds up those of some messages.
func SizeOf(messages []Message) (bytes int) {
	for i := range messages {
		bytes += messages[i].Size()
	}
	return bytes
}

// EntryFields returns those of the plain entry that m was, by name, or nil.
func (m *Message) EntryFields() map[string]string {
	fields := m.Ext.Fields(m.Value)
	for _, text := range m.Fields {
		fields = append(fields, string(text))
	}
	if len(fields) == 0 {
		return nil
	}
	byName := map[string]string{}
	for ; len(fields) > 1; fields = fields[2:] {
		byName[fields[0]] = fields[1]
	}
	return byName
}

// Fail records one more failed attempt.
func (m *Message) Fail(cause error, now time.Time) {
	reason := cause.Error()
	m.Reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "?")
	m.Attempts, m.Failed, m.Crashes, m.Cause = m.Attempts+1, now.UTC(), 0, cause
}

// Reset makes m a record that has yet to be tried.
func (m *Message) Reset() {
	*m = Message{ID: m.ID, Entry: m.Entry, Created: m.Created, Key: m.Key, Value: m.Value, Ext: m.Ext, Fields: m.Fields}
}

// A Ref finds a parked message, or a request.
type Ref struct {
	Hash Hash
	ID   ID
}

// Ref returns that of m while it is parked.
func (m *Message) Ref() Ref { return Ref{HashOf(string(m.Key)), m.ID} }

// A ParkedSpan is a key's parked messages from one ID to another.
type ParkedSpan struct {
	Key         string
	First, Last ID
}

// Has reports whether m lies in s.
func (s ParkedSpan) Has(m *Message) bool {
	return string(m.Key) == s.Key && s.First.Compare(m.ID) <= 0 && m.ID.Compare(s.Last) <= 0
}

// What a request asks for.
const (
	// Revive carries a dead letter that was skipped, to be handled after all.
	Revive = "revive"
	// Retry and Drop carry the ID of a dead letter that is held.
	Retry = "retry"
	Drop  = "drop"
)

// A Request is an operator's word to the owner of a shard.
type Request struct {
	Ref     Ref
	Action  string
	Message Message
}

// Encode returns the stored form of m.
func (m Message) Encode() []byte {
	// An entry's ID can be any number, but JSON has no year past 9999.
	m.Created = m.Created.UTC()
	if m.Created.Year() < 0 || m.Created.Year() > 9999 {
		m.Created = time.Time{}
	}
	data, err := json.Marshal(m)
	if err != nil {
		panic(err)
	}
	return data
}

// DecodeMessage reads what Message.Encode wrote.
func DecodeMessage(data string) (Message, error) {
	var m Message
	if err := json.Unmarshal([]byte(data), &m); err != nil {
		return m, fmt.Errorf("decode a parked or dead record: %w", err)
	}
	return m, nil
}
