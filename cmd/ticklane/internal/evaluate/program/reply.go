package program

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ticklane/ticklane/shard"

	"github.com/xhit/go-str2duration/v2"
)

// A State is compact JSON, or empty for a key that has none. It is stored as it is.
type State string

// MarshalBinary implements [encoding.BinaryMarshaler].
func (s State) MarshalBinary() ([]byte, error) { return []byte(s), nil }

// UnmarshalBinary refuses what another kind of member has stored.
func (s *State) UnmarshalBinary(data []byte) error {
	if !utf8.Valid(data) || !json.Valid(data) {
		return errors.New("it is not JSON, which a program needs")
	}
	*s = State(compact(data))
	return nil
}

// compact takes valid JSON.
func compact(text []byte) []byte {
	if !bytes.ContainsAny(text, " \t\r\n") {
		return text
	}
	out := bytes.NewBuffer(make([]byte, 0, len(text)))
	_ = json.Compact(out, text) // it is valid
	return out.Bytes()
}

// A reply is a program's answer to a call.
type reply struct {
	Key        *string         `json:"key"`
	State      json.RawMessage `json:"state"`
	Delete     bool            `json:"delete"`
	Emit       []emit          `json:"emit"`
	Timers     []timer         `json:"timers"`
	Error      *string         `json:"error"`
	Permanent  bool            `json:"permanent"`
	RetryAfter *duration       `json:"retry_after"`
}

type emit struct {
	Output string  `json:"output"`
	Topic  string  `json:"topic"`
	Key    *string `json:"key"`
	payload
	Headers map[string]string `json:"headers"`
	EventID string            `json:"event_id"`
}

type timer struct {
	Name   string    `json:"name"`
	At     *instant  `json:"at"`
	After  *duration `json:"after"`
	Cancel bool      `json:"cancel"`
	payload
}

// A payload is a record's value: text, any other JSON as its text, or bytes.
type payload struct {
	Value  json.RawMessage `json:"value"`
	Binary []byte          `json:"value_base64"`
}

func (p payload) bytes() []byte {
	var text string
	switch {
	case p.Value == nil:
		return p.Binary
	case p.Value[0] == '"' && json.Unmarshal(p.Value, &text) == nil:
		return []byte(text)
	}
	return compact(p.Value)
}

func (p payload) ambiguous() bool { return p.Value != nil && p.Binary != nil }

type (
	instant  struct{ time time.Time }
	duration struct{ length time.Duration }
)

func (i *instant) UnmarshalText(text []byte) error {
	if i.time.UnmarshalText(text) != nil {
		return errors.New(`"at" is not a time such as 2025-02-21T09:00:00Z`)
	}
	return nil
}

func (d *duration) UnmarshalText(text []byte) (err error) {
	if d.length, err = str2duration.ParseDuration(string(text)); err != nil {
		return fmt.Errorf("%.64q is not a duration such as 30s or 7d", text)
	}
	return nil
}

// parse is strict, so that a line of a log is not taken for a reply.
func (r *reply) parse(text []byte) error {
	text = bytes.TrimSpace(text)
	if !bytes.HasPrefix(text, []byte("{")) {
		return errors.New("it is not a JSON object (print logs to stderr)")
	}
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8")
	}
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields()
	err := d.Decode(r)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	switch {
	case err == nil && int(d.InputOffset()) == len(text):
		return r.check()
	case err == nil:
		return errors.New("more follows its JSON object")
	case !json.Valid(text):
		return fmt.Errorf("it is not JSON (%w)", err)
	}
	return errors.New(strings.Replace(err.Error(), "json: unknown", "it has the unknown", 1))
}

func (r *reply) check() error {
	switch {
	case r.Key == nil:
		return errors.New(`it lacks the call's "key"`)
	case r.Permanent && r.RetryAfter != nil:
		return errors.New(`it has both "permanent" and "retry_after"`)
	case r.RetryAfter != nil && r.RetryAfter.length < 0:
		return errors.New(`"retry_after" is negative`)
	case r.Permanent && r.Error == nil:
		return errors.New(`it has "permanent" but no "error"`)
	case r.Delete && r.State != nil && string(r.State) != "null":
		return errors.New(`it has both "delete" and a "state"`)
	}
	for _, e := range r.Emit {
		switch {
		case (e.Output == "") == (e.Topic == ""):
			return errors.New(`each of "emit" needs either "output" or "topic"`)
		case e.ambiguous() || e.Value == nil && e.Binary == nil:
			return errors.New(`each of "emit" needs either "value" or "value_base64"`)
		}
	}
	for _, t := range r.Timers {
		switch set := t.At != nil || t.After != nil; {
		case t.Name == "" || set == t.Cancel || t.At != nil && t.After != nil:
			return errors.New(`each of "timers" needs a "name", and one of "at", "after" and "cancel"`)
		case t.ambiguous():
			return errors.New(`a timer has both "value" and "value_base64"`)
		}
	}
	return nil
}

// failure returns why the call has failed, if the reply says that.
func (r *reply) failure() (err error) {
	switch {
	case r.Error != nil:
		err = fmt.Errorf("the program reports: %.1000s", *r.Error)
	case r.RetryAfter != nil:
		err = errors.New("the program asks for a retry")
	}
	switch {
	case r.Permanent:
		return shard.Permanent(err)
	case r.RetryAfter != nil:
		return shard.RetryAfter(err, r.RetryAfter.length)
	}
	return err
}

// apply does to a key what the reply says, unless that is a failure.
func (r *reply) apply(k shard.KeyBatch[State]) error {
	if err := r.failure(); err != nil {
		return err
	}
	last := lastOf(k)
	for _, e := range r.Emit {
		e.apply(last)
	}
	for _, t := range r.Timers {
		switch {
		case t.Cancel:
			last.CancelTimer(t.Name)
		case t.At != nil:
			last.SetTimer(t.Name, t.At.time, t.bytes())
		default:
			last.SetTimer(t.Name, last.Time().Add(t.After.length), t.bytes())
		}
	}
	if r.State != nil {
		*k.State = State(compact(r.State))
	}
	if r.Delete || *k.State == "" || *k.State == "null" {
		last.DeleteState()
	}
	return nil
}

func (e emit) apply(r *shard.Record) {
	var opts []shard.RecordOption
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		opts = append(opts, shard.WithHeader(name, e.Headers[name]))
	}
	if e.EventID != "" {
		opts = append(opts, shard.WithIdempotencyKey(e.EventID))
	}
	switch {
	case e.Topic != "" && e.Key != nil:
		r.EmitTo(e.Topic, *e.Key, e.bytes(), opts...)
	case e.Topic != "":
		r.EmitTo(e.Topic, r.Key(), e.bytes(), opts...)
	case e.Key != nil:
		r.EmitAs(e.Output, *e.Key, e.bytes(), opts...)
	default:
		r.Emit(e.Output, e.bytes(), opts...)
	}
}
