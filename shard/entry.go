package shard

import (
	"context"
	"iter"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// An Entry is an entry of the plain stream.
type Entry struct{ entry *plain.Entry }

// Lookup returns one of the entry's fields, and whether it has it.
func (e Entry) Lookup(field string) (string, bool) { return e.entry.Field(field) }

// Fields yields the entry's names and values, in its order.
func (e Entry) Fields() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) { e.entry.All(yield) } // a method value would make each loop allocate
}

// Time returns the time in the entry's ID, which is when Redis stored it unless its producer chose the ID.
func (e Entry) Time() time.Time { return wire.TimeOf(e.entry.ID) }

// A Decoder makes a record of a plain entry. After an error the entry is a dead
// letter, unless the error is [ErrFiltered]. It may be called concurrently.
type Decoder func(Entry) (key string, value []byte, err error)

// A MultiDecoder is a [Decoder] that makes any number of records of an entry. After an
// error none of them counts, and the whole entry is a dead letter.
type MultiDecoder func(Entry, *Decoded) error

// A DecoderSource gives a member its decoder, once nothing else stands in the way of its joining the group.
// The member calls stop when it ends.
type DecoderSource func(ctx context.Context, topic *Topic, log *zap.Logger) (decode MultiDecoder, stop func(), err error)

// Decoded collects the records of one entry: at most 100,000, with 16 MiB. They
// keep their order, and each has the entry's headers. If the entry has an event_id, that is the
// first one's idempotency key, and the others have "#1", "#2" and so on after it.
// So an entry that is sent again counts once.
type Decoded plain.Decoded

// Add adds a record, and does not keep its value.
func (d *Decoded) Add(key string, value []byte, opts ...RecordOption) {
	(*plain.Decoded)(d).Add(key, value, extOf(opts))
}

// AddWhole adds the entry as one record, with its [Record.Fields] and with this idempotency key, or none for "".
// Its value is the field "value", if there is one. The others may have 1 MiB together.
func (d *Decoded) AddWhole(key, idempotencyKey string) {
	(*plain.Decoded)(d).AddWhole(key, idempotencyKey)
}

// Reject makes a dead letter of one part of the entry, and lets the others count. The fields are the
// names and values of an entry with that part alone, which is what a retry decodes.
func (d *Decoded) Reject(cause error, fields ...string) { (*plain.Decoded)(d).Reject(cause, fields) }

// An Encoder appends the names and values of the plain entry for a record.
type Encoder func(fields []string, key string, value []byte) ([]string, error)

// ErrFiltered is a [Decoder]'s answer for an entry that is of no interest.
var ErrFiltered = plain.ErrFiltered

func (d Decoder) multi() MultiDecoder {
	if d == nil {
		return nil
	}
	return func(e Entry, out *Decoded) error {
		key, value, err := d(e)
		out.Add(key, value)
		return err
	}
}

func (d MultiDecoder) internal() plain.Decoder {
	if d == nil {
		return nil
	}
	return func(e *plain.Entry, out *plain.Decoded) error { return d(Entry{e}, (*Decoded)(out)) }
}
