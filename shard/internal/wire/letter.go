package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// maxReason bounds the text of a failure.
const maxReason = 2 << 10

// A Letter is a record that is kept apart from its stream, parked or dead, in
// either mode or by the router. It is stored as JSON.
type Letter struct {
	ID ID `json:"id"`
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
	// Held marks a parked letter that has used up its attempts.
	Held bool `json:"held,omitempty"`
	// Trials counts the calls that were announced in Redis and never ended.
	Trials int `json:"trials,omitempty"`

	// Cause is the error behind Reason, in the process that saw it.
	Cause error `json:"-"`
}

// Fail records one more failed attempt.
func (l *Letter) Fail(cause error) {
	reason := cause.Error()
	l.Reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "?")
	l.Attempts, l.Failed, l.Trials, l.Cause = l.Attempts+1, time.Now().UTC(), 0, cause
}

// Forgive makes l a record that has yet to be tried.
func (l *Letter) Forgive() {
	*l = Letter{ID: l.ID, Created: l.Created, Key: l.Key, Value: l.Value, Ext: l.Ext, Fields: l.Fields}
}

// Encode returns the stored form of l.
func (l Letter) Encode() []byte {
	// An entry's ID can be any number, but JSON has no year past 9999.
	if l.Created = l.Created.UTC(); l.Created.Year() < 0 || l.Created.Year() > 9999 {
		l.Created = time.Time{}
	}
	data, err := json.Marshal(l)
	if err != nil {
		panic(err)
	}
	return data
}

// DecodeLetter reads what Letter.Encode wrote.
func DecodeLetter(data string) (Letter, error) {
	var l Letter
	if err := json.Unmarshal([]byte(data), &l); err != nil {
		return l, fmt.Errorf("decode a parked or dead record: %w", err)
	}
	return l, nil
}
