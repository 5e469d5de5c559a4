package ticker

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The flags byte of a stored book.
const (
	bookPrevClose = 1 << 0
	bookPlaces    = 1 << 1
	bookKnown     = bookPrevClose | bookPlaces
)

// appendBook appends the stored form of b. Varints are those of [encoding/binary].
//
//	flags       byte       bit 0     there is a previous close
//	                       bit 1     some price has places
//	                       bits 2-7  reserved, 0
//	counts      5 uvarint  ticks, upticks, downticks, out of order, late
//	seq         2 uvarint  the highest seen: major, minor
//	time        8 bytes    of the last tick, in Unix nanoseconds
//	minute      varint     the latest seen, counted from 1970
//	day         2 varint   days since 1970; the zone's largest offset, in
//	                       seconds, around that day's end
//	prices      4 or 5     last, open, high, low, and the previous close if
//	                       bit 0: a varint coefficient, then a byte of places
//	                       if bit 1
//	volume      sum        in units of 10^-12
//	turnover    sum        of price × size, in units of 10^-24
//
// A sum is a uvarint and then a magnitude. The uvarint has the sign in bit 0,
// in bits 1-2 how often the magnitude was divided by 10^12, and in the rest its
// length in bytes. All is little-endian.
func appendBook(dst []byte, b *book) []byte {
	flags := b.flags()
	dst = append(dst, flags)
	for _, n := range [...]uint64{b.ticks, b.upticks, b.downticks, b.outOfOrder, b.late, b.seq.Major, b.seq.Minor} {
		dst = binary.AppendUvarint(dst, n)
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(b.time))
	dst = binary.AppendVarint(dst, int64(b.minute))
	dst = binary.AppendVarint(dst, int64(b.day.date))
	dst = binary.AppendVarint(dst, int64(b.day.offset))
	for _, price := range [...]Decimal{b.last, b.open, b.high, b.low} {
		dst = appendDecimal(dst, price, flags&bookPlaces != 0)
	}
	if b.hasPrevClose {
		dst = appendDecimal(dst, b.prevClose, flags&bookPlaces != 0)
	}
	return appendFlow(dst, &b.flow)
}

func (b *book) flags() (flags byte) {
	if b.hasPrevClose {
		flags |= bookPrevClose
	}
	if b.last.places|b.open.places|b.high.places|b.low.places|b.prevClose.places != 0 {
		flags |= bookPlaces
	}
	return flags
}

// book refuses any other spelling than appendBook's, and fields that contradict each other.
func (r *reader) book() (in book) {
	flags := r.byte()
	if flags&^bookKnown != 0 {
		r.fail(fmt.Errorf("unknown flags %#02x", flags))
	}
	for _, n := range [...]*uint64{&in.ticks, &in.upticks, &in.downticks, &in.outOfOrder, &in.late, &in.seq.Major, &in.seq.Minor} {
		*n = r.uvarint()
	}
	in.time = int64(r.word())
	in.minute = r.varint32()
	in.day = tradingDay{date: r.varint32(), offset: r.varint32()}
	for _, price := range [...]*Decimal{&in.last, &in.open, &in.high, &in.low} {
		*price = r.decimal(r.varint(), flags&bookPlaces != 0)
	}
	if flags&bookPrevClose != 0 {
		in.prevClose, in.hasPrevClose = r.decimal(r.varint(), flags&bookPlaces != 0), true
	}
	in.flow = r.flow()
	if flags != in.flags() {
		r.fail(errors.New("whole prices are stored with places"))
	}
	if r.err == nil {
		r.fail(in.check())
	}
	return in
}

// check tells which of the rules that apply keeps is broken in b.
func (b *book) check() error {
	inRange := func(price Decimal) bool { return b.low.Cmp(price) <= 0 && price.Cmp(b.high) <= 0 }
	switch {
	case *b == book{}:
		return nil
	case max(b.upticks, b.outOfOrder, b.late) >= b.ticks || b.downticks >= b.ticks-b.upticks:
		return fmt.Errorf("counts do not fit in %d ticks", b.ticks)
	case floorDiv(b.time, 60e9) > int64(b.minute):
		return errors.New("last tick is past the latest minute")
	case !inRange(b.open) || !inRange(b.last):
		return errors.New("open or last is outside the day's range")
	case b.volume.negative():
		return errors.New("volume is negative")
	case b.volume == sum{} && b.turnover != sum{}:
		return errors.New("turnover without volume")
	}
	return nil
}
