package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The limits of one key's timers. The bytes are those of their names and values.
const (
	MaxTimers     = 1000
	MaxTimerBytes = 1 << 20
)

// Micros is a time on Redis's clock, in µs since 1970.
type Micros int64

// Never is later than every timer. A score in a sorted set holds it exactly.
const Never Micros = 1 << 53

// MicrosOf rounds t down.
func MicrosOf(t time.Time) Micros { return Micros(t.UnixMicro()) }

// Time is the reverse of MicrosOf.
func (m Micros) Time() time.Time { return time.UnixMicro(int64(m)) }

// Arrived returns when a record reached Redis, from its own time and that of its append. Either may be
// no time at all: a producer can choose an entry's ID, and that of a timer or an upgraded record is low.
func Arrived(own, appended Micros) Micros {
	const earliest Micros = 1e15 // in 2001
	if own >= earliest && (own < appended || appended < earliest) {
		return own
	}
	return max(appended, earliest)
}

// Expiry is the name of the timer that deletes a key's state. Its Number is when the key was last active.
const Expiry = ""

// A Timer is a named time of a key.
type Timer struct {
	Name  string
	At    Micros
	Value []byte
	// Number is the minor part of the ID of the record that it becomes.
	Number uint64
}

// Message returns the record that t becomes when it fires.
func (t Timer) Message(key string) Message {
	return Message{ID: ID{Minor: t.Number}, Created: t.At.Time(), Key: []byte(key), Value: t.Value, Ext: Ext{}.withTimer(t.Name)}
}

// Timers are those of one key, by time and then as they were set. They are never
// changed in place. Each is stored as its time and its number, in 8 bytes each, and
// the fields name and value.
type Timers []Timer

// First returns the earliest time, or Never.
func (ts Timers) First() Micros {
	if len(ts) == 0 {
		return Never
	}
	return ts[0].At
}

// Without returns ts but for the timer of this name.
func (ts Timers) Without(name string) Timers {
	if i := slices.IndexFunc(ts, func(t Timer) bool { return t.Name == name }); i >= 0 {
		return slices.Concat(ts[:i], ts[i+1:])
	}
	return ts
}

// With returns ts with t in place of its namesake.
func (ts Timers) With(t Timer) (Timers, error) {
	ts = ts.Without(t.Name)
	i := len(ts)
	for i > 0 && ts[i-1].At > t.At {
		i--
	}
	ts = slices.Concat(ts[:i], Timers{t}, ts[i:])
	switch {
	case len(ts) > MaxTimers:
		return nil, fmt.Errorf("a key can have %d timers", MaxTimers)
	case ts.Size() > MaxTimerBytes:
		return nil, fmt.Errorf("the names and values of the key's timers would have %d bytes; the limit is %d", ts.Size(), MaxTimerBytes)
	}
	return ts, nil
}

// Size returns the bytes of the names and values.
func (ts Timers) Size() (bytes int) {
	for i := range ts {
		bytes += len(ts[i].Name) + len(ts[i].Value)
	}
	return bytes
}

// Encode returns the stored form of ts.
func (ts Timers) Encode() []byte {
	b := make([]byte, 0, ts.Size()+20*len(ts))
	for _, t := range ts {
		b = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, uint64(t.At)), t.Number)
		b = appendField(appendField(b, t.Name), t.Value)
	}
	return b
}

// DecodeTimers reads what Timers.Encode wrote.
func DecodeTimers(stored string) (ts Timers, err error) {
	for b := []byte(stored); len(b) > 0; {
		name, rest, hasName := cutField(b[min(16, len(b)):])
		value, rest, hasValue := cutField(rest)
		if !hasName || !hasValue {
			return nil, errors.New("its timers are cut short")
		}
		ts, b = append(ts, Timer{string(name), Micros(binary.LittleEndian.Uint64(b)), value, binary.LittleEndian.Uint64(b[8:])}), rest
	}
	return ts, nil
}

// A TimerChange replaces all timers of a key.
type TimerChange struct {
	Key    string
	Timers Timers
	// Wake is when its shard's owner is to look at the key. It is Never while the
	// key has parked records, since those keep it in the owner's memory.
	Wake Micros
}

// A Watermark says how far the records that reach a shard have come. It is found by
// reading the router's position, and then the length of the log.
type Watermark struct {
	// The plain entries up to Through were in the shards by RoutedAt, and so were all that were stored before Clear.
	Through         ID
	RoutedAt, Clear Micros
	// Named is a plain entry that some record waits for, if nothing is left to route.
	Named ID
	// Count is the length of the log, which then had all of its records from before Clear.
	Count uint64
}
