package shard

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Handler applies one record to its key's state, which is zero for a new key.
// If it fails, panics or times out, the state and all it did through r are undone.
//
// It is called for different keys at once, and never for one key twice at once
// in one ordered member. It must keep neither r nor state. Its ctx is cancelled
// at the time-out, and when the member's lease is in doubt.
//
// A state is stored through MarshalBinary and UnmarshalBinary if it has them,
// and else as JSON. With struct{} nothing is stored. *S may also have these:
//
//	// Clone makes undo cheap for a state with maps, slices or pointers.
//	// Without it, such a state is encoded and decoded for every record.
//	Clone() S
//	// StateVersion is stored with the state; without the method it is 0.
//	StateVersion() uint
//	// UpgradeState reads what an earlier version stored. A state of any
//	// other version halts its shard.
//	UpgradeState(version uint, data []byte) error
//
// States are encoded on the member's loop, so a slow MarshalBinary delays its other commits.
type Handler[S any] func(ctx context.Context, r *Record, state *S) error

func (h Handler[S]) internal() engine.Handler[S] {
	if h == nil {
		return nil
	}
	return engine.Single(func(ctx context.Context, c *engine.Call, s *S) error { return h(ctx, (*Record)(c), s) })
}

// An ID names a record within its topic, and is never given to another. In ordered mode a key's IDs increase;
// in competing mode it is the ID of the plain entry. That of a timer has the Major 0, and no order.
//
// It has the numbers Major and Minor, the methods Compare and String, and a
// text form such as 1740103201000000-42.
type ID = wire.ID

// ParseID reads the text form of an ID.
func ParseID(s string) (ID, error) { return wire.ParseID(s) }

// An Origin says where a record comes from: a plain entry and its row, a publisher's source and the record's place
// there, or what a group has made of another record. If Redis loses a record and it is stored again, as by a resend, a
// replay or a handler that runs again, it has a new [ID] but the same origin. An entry that is added again is a new one.
//
// It can be compared with ==, and has a text form of at most 80 bytes.
type Origin = wire.Origin

// A Record is what a [Handler] is given.
type Record engine.Call

func (r *Record) call() *engine.Call { return (*engine.Call)(r) }

// ID returns the record's ID.
func (r *Record) ID() ID { return r.call().ID() }

// Origin returns the record's origin, by which an effect outside Redis can be made to happen once.
func (r *Record) Origin() Origin { return r.call().Origin() }

// Key returns the record's key.
func (r *Record) Key() string { return r.call().Key() }

// Value returns the record's value, which must not be changed. It is part of a
// larger buffer, so copy what the state is to keep.
func (r *Record) Value() []byte { return r.call().Value() }

// Time returns when the record reached Redis, or the time that a timer was set for.
func (r *Record) Time() time.Time { return r.call().Time() }

// Addressed reports whether the record is for this group alone: see [ToGroup].
func (r *Record) Addressed() bool { return r.call().Ext().Addressed() }

// Entry returns the ID of the plain entry that the record was, if it was one.
func (r *Record) Entry() (ID, bool) {
	id, ok := r.call().Ext().Entry()
	return id, ok && !r.Addressed()
}

// Fields yields the names and values of the plain entry that the record was, in its order. There are none
// if a [Decoder] has made the record, or if the entry had only its key, value, event_id and headers.
func (r *Record) Fields() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for fields := r.call().Ext().Fields(r.Value()); len(fields) > 1 && yield(fields[0], fields[1]); {
			fields = fields[2:]
		}
	}
}

// Field returns the last of those with this name, or "".
func (r *Record) Field(name string) (last string) {
	for n, value := range r.Fields() {
		if n == name {
			last = value
		}
	}
	return last
}

// Attempt returns 1, plus the number of times that the record has failed.
func (r *Record) Attempt() int { return r.call().Attempt() }

// IdempotencyKey returns the record's idempotency key, or "".
func (r *Record) IdempotencyKey() string { return r.call().Ext().IdempotencyKey() }

// Headers yields the names and values of the record's headers.
func (r *Record) Headers() iter.Seq2[string, string] { return r.call().Ext().Headers() }

// Header returns the first header of this name, or "".
func (r *Record) Header(name string) string {
	for n, value := range r.Headers() {
		if n == name {
			return value
		}
	}
	return ""
}

// Emit adds a record with r's key to one of the group's outputs, of which
// there may be 64: see [Topic.Output]. A value past the limit fails the call.
func (r *Record) Emit(output string, value []byte, opts ...RecordOption) {
	r.call().Emit(output, value, extOf(opts))
}

// EmitTo adds a record with any key to another topic of the same Redis, or to this one.
// It is committed with the state, and then published exactly once, in order with all
// else that r's key emits to that key. While the topic is full or missing, such records wait
// in an outbox, and when that is full the group waits. The topics count among the 64 outputs.
//
// To end a loop, the call fails for good if 100 records in a row have each caused the next like this.
func (r *Record) EmitTo(topic, key string, value []byte, opts ...RecordOption) {
	r.call().EmitTo(wire.Output{Name: topic, Kind: wire.ToTopic}, key, value, extOf(opts))
}

// EmitAs is [Record.EmitTo] for one of the group's own outputs, which then has its records by another key
// than the group's. It counts as two outputs. Do not give the same output to [Record.Emit].
func (r *Record) EmitAs(output, key string, value []byte, opts ...RecordOption) {
	r.call().EmitTo(wire.Output{Name: output, Kind: wire.ToOutput}, key, value, extOf(opts))
}

// An Emitter is the record whose handler called [Record.EmitTo], and the group that handled it.
type Emitter struct {
	Topic, Group, Key string
	ID                ID
}

// Emitter returns where the record comes from, if that is [Record.EmitTo].
func (r *Record) Emitter() (Emitter, bool) {
	from, ok := r.call().Ext().Emitter()
	return Emitter(from), ok
}

// Competing reports whether r is handled in a competing group, which has no order and no timers.
func (r *Record) Competing() bool { return r.call().Competing() }

// SetTimer has the handler called for r's key at a time, with a record that has this
// value. It replaces the key's timer of the same name. A timer is committed with the state,
// and fires exactly once: not before its time on Redis's clock, after the key's records that
// were stored before that time, and before the later ones. Count from [Record.Time], and
// the result is the same however far behind the group is. In batches that
// holds for timers of at least a second: see [WithShortestTimer].
//
// A name has 1 to 256 bytes. A key can have 1,000 timers, with 1 MiB of names and
// values. One that a timer sets comes at least a millisecond after that. A competing member that sets
// one ends with an error.
//
// The time must lie in the years 1970 to 2200. A timer does not count as handled. If a key gets
// both frames and plain entries, a frame from after the timer's time can come before it.
func (r *Record) SetTimer(name string, at time.Time, value []byte) {
	r.call().SetTimer(name, at, value)
}

// TimerAt returns the time of the timer of r's key with this name, if one waits.
func (r *Record) TimerAt(name string) (at time.Time, ok bool) { return r.call().TimerAt(name) }

// CancelTimer removes a timer of r's key, if it has one of this name.
func (r *Record) CancelTimer(name string) { r.call().CancelTimer(name) }

// Timer returns the name of the timer that has fired, if the record is one.
func (r *Record) Timer() (name string, ok bool) {
	if ext := r.call().Ext(); !ext.Ordinary() {
		name = ext.Timer()
	}
	return name, name != ""
}

// JSONValue decodes a record's value. Its error is [Permanent], so a handler can return it as it is.
func JSONValue[V any](r *Record) (value V, err error) {
	if err := json.Unmarshal(r.Value(), &value); err != nil {
		return value, Permanent(fmt.Errorf("decode the value as %T: %w", value, err))
	}
	return value, nil
}

// DeleteState removes the key's state, but not its rows or timers. The key's next record
// starts from the zero state, in the same batch too.
func (r *Record) DeleteState() { r.call().DeleteState() }

// Permanent marks a handler's error as one that no retry can mend. The record
// becomes a dead letter at once, and its key goes on. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return engine.PermanentError{Err: err}
}

// RetryAfter marks a handler's error as one to be retried after d, at most a day, in
// place of the back-off, if d is positive. It counts as an attempt. A shard's next owner retries at once.
// RetryAfter(nil, d) is nil.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return engine.RetryError{Err: err, After: d}
}

// A RecordOption adds to a record that is published or emitted.
type RecordOption func(wire.Ext) wire.Ext

// WithIdempotencyKey makes every group drop a later record of the same key that
// carries id too, within its [WithIdempotencyWindow]. On a plain entry it is
// the field event_id.
func WithIdempotencyKey(id string) RecordOption {
	return func(e wire.Ext) wire.Ext { return e.WithIdempotencyKey(id) }
}

// WithHeader adds a header. On a plain entry it is the field "header." + name.
// A record's headers may have 64 KiB in all.
func WithHeader(name, value string) RecordOption {
	return func(e wire.Ext) wire.Ext { return e.WithHeader(name, value) }
}

// After gives an addressed record its place among its key's plain entries: it is
// handled after those up to entry, which [Topic.LastEntry] returns, and before the
// later ones. A competing group keeps that order as far as one consumer gets both.
func After(entry ID) RecordOption {
	return func(e wire.Ext) wire.Ext {
		if entry == (ID{}) {
			return e
		}
		return e.WithAfter(entry)
	}
}

func extOf(opts []RecordOption) (ext wire.Ext) {
	for _, opt := range opts {
		ext = opt(ext)
	}
	return ext
}
