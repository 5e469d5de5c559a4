package wire

import (
	"bytes"
	"encoding/binary"
	"strconv"
)

// An Origin is shard.Origin.
type Origin struct {
	// Source stands for what has numbered the record. It is 0 for the plain stream.
	Source uint64
	// Position is the record's place there, and Index tells apart those of one place.
	Position ID
	Index    uint64
}

// SourceOfRetried is the Source of entries that could not be read at first, and so have no origin to keep.
const SourceOfRetried = 1

// OriginOf returns that of a record.
func OriginOf(id ID, ext Ext, serial Serial) Origin {
	if len(ext) > 0 {
		if origin, ok := ext.Origin(); ok {
			return origin
		}
	}
	if serial.Source != 0 {
		return Origin{Source: serial.Source, Position: ID{Major: serial.Number}}
	}
	if entry, row, ok := ext.entryAndRow(); ok && id.Timed() {
		return Origin{Position: entry, Index: row}
	}
	return Origin{Position: id} // as for a timer, whose ID comes from its cause's origin
}

// Caused returns the origin of one of the records that a group makes of o's.
func (o Origin) Caused(group uint64, ordinal int) Origin {
	return Origin{Source: Mix(Mix(group, o.Source), o.Index), Position: o.Position, Index: uint64(ordinal)}
}

// Mix returns a hash of two numbers.
func Mix(a, b uint64) uint64 {
	const prime = 0x9e3779b97f4a7c15
	h := a*prime + b
	h = (h ^ h>>32) * prime
	return h ^ h>>29
}

// AppendText appends the source in hex and a colon, the position, and a dot and the index. It leaves out a source or an index that is 0.
func (o Origin) AppendText(b []byte) ([]byte, error) {
	if o.Source != 0 {
		b = append(strconv.AppendUint(b, o.Source, 16), ':')
	}
	b = strconv.AppendUint(append(strconv.AppendUint(b, o.Position.Major, 10), '-'), o.Position.Minor, 10)
	if o.Index != 0 {
		b = strconv.AppendUint(append(b, '.'), o.Index, 10)
	}
	return b, nil
}

// MarshalText returns what AppendText appends.
func (o Origin) MarshalText() ([]byte, error) { return o.AppendText(nil) }

func (o Origin) String() string {
	text, _ := o.AppendText(make([]byte, 0, 64)) // it never fails
	return string(text)
}

// WithOrigin adds an origin that cannot be told from where the record lies.
func (e Ext) WithOrigin(o Origin) Ext {
	e = append(e, tagOrigin, 0)
	start := len(e)
	e = binary.AppendUvarint(appendID(binary.LittleEndian.AppendUint64(e, o.Source), o.Position), o.Index)
	e[start-1] = byte(len(e) - start) // at most 38
	return e
}

// Origin returns what WithOrigin added.
func (e Ext) Origin() (Origin, bool) {
	b := e.field(tagOrigin)
	if len(b) <= 8 {
		return Origin{}, false
	}
	position, rest, ok := cutID(b[8:])
	index, _ := binary.Uvarint(rest)
	return Origin{binary.LittleEndian.Uint64(b), position, index}, ok
}

// Detached returns a copy of the extensions of a record that leaves its frame, and with that its serial.
func (e Ext) Detached(id ID, serial Serial) Ext {
	own := bytes.Clone(e)
	if _, explicit := e.Origin(); explicit || serial.Source == 0 {
		return own
	}
	return Ext(own).WithOrigin(OriginOf(id, e, serial))
}
