package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// maxEffects bounds the bytes that one call emits and puts in rows, for one key.
	maxEffects = 512 << 20
	// MaxName bounds the name of a topic, a group, an output or a timer.
	MaxName = 256
	// MaxHops bounds a chain of records that each caused the next through EmitTo.
	MaxHops = 100
	// minPeriod is the least time from a timer to one that it sets, so that a chain of them moves on.
	minPeriod wire.Micros = 1000
)

// A Call is one record in a handler's hands. Its fields are hidden because
// shard.Record is the same type by another name.
type Call struct {
	id     wire.ID
	value  []byte
	ext    wire.Ext
	serial wire.Serial
	// time is when it first reached Redis.
	time time.Time
	// attempts have failed before, and emits counts what this one has emitted.
	attempts, emits int32
	// next is the index, in its batch, of the key's next record.
	next int
	// followed is set if there is one.
	followed bool
	*effects
}

// effects are what a handler does to one key, through any of its records.
type effects struct {
	key string
	env *env
	// zero resets the state that the handler has.
	zero func()
	// place is the key's among the parts of a batch that is paced.
	place int

	emitted  []emitted
	rows     []wire.RowChange
	rowCache *rowCache
	// wanted are the names of the rows to prefetch.
	wanted []string
	buf    wire.Records
	size   int
	// deleted is set by the key's last record, and cleared by an earlier one.
	deleted, cleared bool
	timers           wire.Timers
	retimed          bool
	// failure is the first misuse, or else what the handler says.
	failure error
}

// An env is what all calls of a worker share. That of a view is zero.
type env struct {
	ctx    context.Context
	source rowSource
	pacer  pacer
	// prefetching are the keys of the batch that want rows.
	prefetching []*effects
	// topic and group are those of the handler.
	topic, group string
	// salt stands for both, in the origins of what the handler emits.
	salt      uint64
	competing bool
}

// emitted is one encoded record, which ends at this offset of buf.
type emitted struct {
	output wire.Output
	end    int
}

func (e *effects) reset() {
	if e.size > 0 || e.wanted != nil || e.deleted || e.cleared || e.failure != nil {
		*e = effects{env: e.env, zero: e.zero, emitted: e.emitted[:0], rows: e.rows[:0], buf: e.buf[:0]}
	}
}

var noEnv env

// View returns a record that is only to be looked at.
func View(id wire.ID, serial wire.Serial, r wire.Record, appended time.Time) *Call {
	return &Call{id: id, value: r.Value, ext: r.Ext, serial: serial, time: r.Ext.Time(appended), effects: &effects{key: string(r.Key), env: &noEnv}}
}

// ID returns the record's ID.
func (c *Call) ID() wire.ID { return c.id }

// Origin returns the record's origin.
func (c *Call) Origin() wire.Origin { return wire.OriginOf(c.id, c.ext, c.serial) }

// Key returns the record's key.
func (c *Call) Key() string { return c.key }

// Value returns the record's value.
func (c *Call) Value() []byte { return c.value }

// Ext returns the record's extensions.
func (c *Call) Ext() wire.Ext { return c.ext }

// Time returns when the record first reached Redis, or a timer's time.
func (c *Call) Time() time.Time { return c.time }

// Competing reports whether the call is one of a competing consumer.
func (c *Call) Competing() bool { return c.env.competing }

// Attempt returns 1 on the first call for the record, 2 on the second, and so on.
func (c *Call) Attempt() int { return int(c.attempts) + 1 }

// Fail fails the key's part of the call, unless err is nil. What a handler concludes
// after a misuse or a failed read rests on nothing, so the first failure counts.
func (c *Call) Fail(err error) {
	if c.failure == nil {
		c.failure = err
	}
}

// Emit adds a record with the call's key to an output.
func (c *Call) Emit(output string, value []byte, ext wire.Ext) {
	err := cmp.Or(CheckName("output", output), wire.Check(c.key, value, ext))
	var room [64]byte
	ext = c.withOrigin(append(room[:0], ext...))
	if hops := c.ext.Hops(); hops > 0 {
		ext = ext.WithHops(hops)
	}
	c.emit(wire.Output{Name: output}, c.key, value, ext, err)
}

// EmitTo adds a record to an outbox.
func (c *Call) EmitTo(outbox wire.Output, key string, value []byte, ext wire.Ext) {
	err, hops := cmp.Or(CheckName("topic", outbox.Name), wire.Check(key, value, ext)), c.ext.Hops()+1
	if hops > MaxHops {
		err = PermanentError{fmt.Errorf("%d records in a row have each caused the next through EmitTo, which looks like a loop", MaxHops)}
	}
	var room [128]byte
	ext = c.withOrigin(append(room[:0], ext...)).WithEmitter(wire.Emitter{Topic: c.env.topic, Group: c.env.group, Key: c.key, ID: c.id})
	c.emit(outbox, key, value, ext.WithHops(hops), err)
}

// EmitEntry adds the names and values of a plain entry to the outbox for a stream.
func (c *Call) EmitEntry(stream string, fields []string) {
	var err error
	if len(fields)%2 != 0 {
		err = PermanentError{fmt.Errorf("an entry needs a value for each name, but has %d texts", len(fields))}
	}
	c.emit(wire.Output{Name: stream, Kind: wire.ToStream}, c.key, wire.AppendFields(nil, fields), nil, err)
}

func (c *Call) withOrigin(ext wire.Ext) wire.Ext {
	c.emits++
	return ext.WithOrigin(c.Origin().Caused(c.env.salt, int(c.emits)))
}

func (c *Call) emit(to wire.Output, key string, value []byte, ext wire.Ext, err error) {
	if c.allow("emit a record", len(key)+len(value)+len(ext), err) {
		c.buf = c.buf.Append(key, value, ext)
		c.emitted = append(c.emitted, emitted{to, len(c.buf)})
	}
}

// SetTimer sets or replaces a timer of the call's key.
func (c *Call) SetTimer(name string, at time.Time, value []byte) {
	// Its ID is the same whenever this record is handled again, or stored again.
	origin := c.Origin().Caused(c.env.salt, 0)
	number := wire.Mix(wire.Mix(wire.Mix(origin.Source, origin.Position.Major), origin.Position.Minor), xxhash.Sum64String(name))
	t := wire.Timer{Name: name, At: wire.MicrosOf(at.Add(time.Microsecond - 1)), Value: bytes.Clone(value), Number: number >> 1}
	if c.ext.Timer() != "" {
		t.At = max(t.At, wire.MicrosOf(c.time)+minPeriod)
	}
	timers, err := c.timers.With(t)
	if year := at.UTC().Year(); year < 1970 || year > 2200 {
		err = fmt.Errorf("its time is in the year %d; it must be from 1970 to 2200", year)
	}
	if c.allow("set a timer", 0, cmp.Or(CheckName("timer", name), err)) {
		c.timers, c.retimed = timers, true
	}
}

// TimerAt returns the time of a timer of the call's key, if it has that.
func (c *Call) TimerAt(name string) (time.Time, bool) {
	for i := range c.timers {
		if c.timers[i].Name == name {
			return c.timers[i].At.Time(), true
		}
	}
	return time.Time{}, false
}

// CancelTimer removes a timer of the call's key, if it has that.
func (c *Call) CancelTimer(name string) {
	timers := c.timers.Without(name)
	if c.allow("cancel a timer", 0, CheckName("timer", name)) && len(timers) < len(c.timers) {
		c.timers, c.retimed = timers, true
	}
}

// DeleteState deletes the key's state when the call has succeeded. If the batch has
// later records of the key, they start from the zero state, and what they leave is kept.
func (c *Call) DeleteState() {
	if c.followed {
		c.cleared = true
		c.zero()
	} else {
		c.deleted = true
	}
}

// allow reports whether an effect may be added. If not, the call will fail.
func (c *Call) allow(action string, size int, err error) bool {
	const overhead = 16
	c.size += size + overhead
	if err == nil && c.size > maxEffects {
		err = fmt.Errorf("one call's outputs and rows have more than %d bytes", maxEffects)
	}
	if err != nil {
		c.Fail(fmt.Errorf("%s: %w", action, err))
	}
	return c.failure == nil
}

func (c *Call) message(key string) wire.Message {
	return wire.Message{
		ID: c.id, Created: c.Time(), Attempts: int(c.attempts),
		Key: []byte(key), Value: bytes.Clone(c.value), Ext: c.ext.Detached(c.id, c.serial),
	}
}

// CheckName refuses a name that is empty or too long.
func CheckName(of, name string) error {
	if name == "" || len(name) > MaxName {
		return fmt.Errorf("the %s's name has %d bytes; it needs 1 to %d", of, len(name), MaxName)
	}
	return nil
}
