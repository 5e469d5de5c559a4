package ticker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/ticklane/ticklane/ticker/internal/codec"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// Tick is one trade.
type Tick struct {
	Symbol    string
	Time      int64   // Unix nanoseconds
	Price     Decimal // may be zero or negative
	Size      Decimal // never negative; 0 if the feed gives none
	PrevClose Decimal // the feed's base for the day's change, as after a split
	// EventID, if the feed gives one, tells a trade that is sent again from a new one of its symbol.
	// It travels as the record's idempotency key.
	EventID string

	HasTime      bool // whether the feed gave Time
	HasPrevClose bool // whether the feed gave PrevClose
	// SizeIsTotal says that Size is the day's volume so far, and not that of this trade.
	SizeIsTotal bool
}

// The flags byte of a stored tick.
const (
	tickUnitMask    = 0b111
	tickPricePlaces = 1 << 3
	tickSizePlaces  = 1 << 4
	tickPrevClose   = 1 << 5
	tickTotal       = 1 << 6
	tickReserved    = 1 << 7
)

// The time units of a stored tick.
const (
	unitNone = iota
	unitSecond
	unitMilli
	unitMicro
	unitNano
)

// timeUnits has each unit's length, and the range of counts of it that fit in
// an int64 of nanoseconds.
var timeUnits = [...]struct{ nanos, least, most int64 }{
	unitSecond: {1e9, math.MinInt64 / int64(1e9), math.MaxInt64 / int64(1e9)},
	unitMilli:  {1e6, math.MinInt64 / int64(1e6), math.MaxInt64 / int64(1e6)},
	unitMicro:  {1e3, math.MinInt64 / int64(1e3), math.MaxInt64 / int64(1e3)},
	unitNano:   {1, math.MinInt64, math.MaxInt64},
}

// AppendValue appends the stored form of everything but the symbol and the event ID, which
// travel as the record's keys. Varints are those of [encoding/binary].
//
//	flags       byte     bits 0-2  time unit: 0 no time, 1 s, 2 ms, 3 µs, 4 ns
//	                     bit 3     the price has places
//	                     bit 4     the size has places
//	                     bit 5     there is a previous close
//	                     bit 6     the size is the day's total
//	                     bit 7     reserved, 0
//	time        varint   since 1970, in the coarsest exact unit; if there is one
//	price       varint   coefficient, then a byte of places if bit 3
//	size        uvarint  coefficient, then a byte of places if bit 4
//	prev close  varint   coefficient, then a byte of places; if bit 5
//
// A decimal is its coefficient / 10^places, with no zero ending its fraction.
// The caller must keep negative sizes out: [Tick.DecodeValue] refuses them.
func (t *Tick) AppendValue(dst []byte) []byte {
	var flags byte
	if decimal.HasPlaces(t.Price) {
		flags |= tickPricePlaces
	}
	if decimal.HasPlaces(t.Size) {
		flags |= tickSizePlaces
	}
	if t.HasPrevClose {
		flags |= tickPrevClose
	}
	if t.SizeIsTotal {
		flags |= tickTotal
	}
	if t.HasTime {
		unit, count := coarsestUnit(t.Time)
		dst = binary.AppendVarint(append(dst, flags|unit), count)
	} else {
		dst = append(dst, flags)
	}
	dst = decimal.Append(dst, t.Price, decimal.HasPlaces(t.Price))
	dst = decimal.AppendSize(dst, t.Size)
	if t.HasPrevClose {
		dst = decimal.Append(dst, t.PrevClose, true)
	}
	return dst
}

func coarsestUnit(nanos int64) (unit byte, count int64) {
	switch {
	case nanos%1e9 == 0:
		return unitSecond, nanos / 1e9
	case nanos%1e6 == 0:
		return unitMilli, nanos / 1e6
	case nanos%1e3 == 0:
		return unitMicro, nanos / 1e3
	}
	return unitNano, nanos
}

// DecodeValue sets every field but Symbol and EventID from b, as [Tick.AppendValue] wrote
// it. It refuses unknown flags, trailing bytes, numbers out of range or not in
// their shortest form, and negative sizes. On an error t is unchanged.
func (t *Tick) DecodeValue(b []byte) error {
	r := codec.NewReader(b)
	flags := r.Byte()
	unit := flags & tickUnitMask
	if flags&tickReserved != 0 || unit > unitNano {
		return fmt.Errorf("decode tick: unknown flags %#02x", flags)
	}

	var nanos int64
	if unit != unitNone {
		count, u := r.Varint(), &timeUnits[unit]
		if count < u.least || count > u.most {
			r.Fail(errors.New("time is out of range"))
		}
		nanos = count * u.nanos
	}
	price := decimal.Read(&r, r.Varint(), flags&tickPricePlaces != 0)
	size := decimal.Read(&r, int64(r.Uvarint()), flags&tickSizePlaces != 0)
	if size.Sign() < 0 {
		r.Fail(errors.New("size is negative"))
	}
	var prevClose Decimal
	if flags&tickPrevClose != 0 {
		prevClose = decimal.Read(&r, r.Varint(), true)
	}
	if err := r.Finish(); err != nil {
		return fmt.Errorf("decode tick: %w", err)
	}

	t.Time, t.HasTime = nanos, unit != unitNone
	t.Price, t.Size, t.SizeIsTotal = price, size, flags&tickTotal != 0
	t.PrevClose, t.HasPrevClose = prevClose, flags&tickPrevClose != 0
	return nil
}
