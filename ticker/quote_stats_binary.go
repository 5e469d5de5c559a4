package ticker

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The flags byte of stored stats.
const (
	statsPrevClose = 1 << 0
	statsPlaces    = 1 << 1
	statsOutside   = 1 << 2
	statsUnopened  = 1 << 3
	statsTotal     = 1 << 4
	statsKnown     = 1<<5 - 1
)

// appendStats appends the stored form of st. Varints are those of [encoding/binary].
//
//	flags       byte       bit 0     there is a previous close
//	                       bit 1     some price has places
//	                       bit 2     the last tick was outside the session
//	                       bit 3     and so were all
//	                       bit 4     the feed has a running total
//	                       bits 5-7  reserved, 0; in format 1, so are bits 2-4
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
//	close                  if bit 2: the session's last price with its places, and a varint of its time
//	total                  if bit 4: with its places
//
// A sum is a uvarint and then a magnitude. The uvarint has the sign in bit 0,
// in bits 1-2 how often the magnitude was divided by 10^12, and in the rest its
// length in bytes. All is little-endian.
func appendStats(dst []byte, st *stats) []byte {
	flags := st.flags()
	dst = append(dst, flags)
	for _, n := range [...]uint64{st.ticks, st.upticks, st.downticks, st.outOfOrder, st.late, st.seq.Major, st.seq.Minor} {
		dst = binary.AppendUvarint(dst, n)
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(st.time))
	dst = binary.AppendVarint(dst, int64(st.minute))
	dst = binary.AppendVarint(dst, int64(st.day.date))
	dst = binary.AppendVarint(dst, int64(st.day.offset))
	for _, price := range [...]Decimal{st.last, st.open, st.high, st.low} {
		dst = appendDecimal(dst, price, flags&statsPlaces != 0)
	}
	if st.hasPrevClose {
		dst = appendDecimal(dst, st.prevClose, flags&statsPlaces != 0)
	}
	dst = appendFlow(dst, &st.flow)
	if st.outside {
		dst = binary.AppendVarint(appendDecimal(dst, st.close, true), st.closedAt)
	}
	if flags&statsTotal != 0 {
		dst = appendDecimal(dst, st.total, true)
	}
	return dst
}

func (st *stats) flags() (flags byte) {
	if st.hasPrevClose {
		flags |= statsPrevClose
	}
	if st.last.places|st.open.places|st.high.places|st.low.places|st.prevClose.places != 0 {
		flags |= statsPlaces
	}
	if st.outside {
		flags |= statsOutside
	}
	if st.unopened {
		flags |= statsUnopened
	}
	if st.total.coef != 0 {
		flags |= statsTotal
	}
	return flags
}

// stats refuses any other spelling than appendStats's, and fields that contradict each other.
func (r *reader) stats() (in stats) {
	flags := r.byte()
	if flags&^statsKnown != 0 {
		r.fail(fmt.Errorf("unknown flags %#02x", flags))
	}
	for _, n := range [...]*uint64{&in.ticks, &in.upticks, &in.downticks, &in.outOfOrder, &in.late, &in.seq.Major, &in.seq.Minor} {
		*n = r.uvarint()
	}
	in.time = int64(r.word())
	in.minute = r.varint32()
	in.day = tradingDay{date: r.varint32(), offset: r.varint32()}
	for _, price := range [...]*Decimal{&in.last, &in.open, &in.high, &in.low} {
		*price = r.decimal(r.varint(), flags&statsPlaces != 0)
	}
	if flags&statsPrevClose != 0 {
		in.prevClose, in.hasPrevClose = r.decimal(r.varint(), flags&statsPlaces != 0), true
	}
	in.flow = r.flow()
	if flags&statsOutside != 0 {
		in.offHours = offHours{outside: true, unopened: flags&statsUnopened != 0, close: r.decimal(r.varint(), true), closedAt: r.varint()}
	}
	if flags&statsTotal != 0 {
		in.total = r.decimal(r.varint(), true)
	}
	if flags != in.flags() {
		r.fail(errors.New("whole prices are stored with places"))
	}
	if r.err == nil {
		r.fail(in.check())
	}
	return in
}

// check tells which of the rules that apply keeps is broken in st.
func (st *stats) check() error {
	inRange := func(price Decimal) bool { return st.low.Cmp(price) <= 0 && price.Cmp(st.high) <= 0 }
	switch {
	case *st == stats{total: st.total}:
		return nil
	case max(st.upticks, st.outOfOrder, st.late) >= st.ticks || st.downticks >= st.ticks-st.upticks:
		return fmt.Errorf("counts do not fit in %d ticks", st.ticks)
	case floorDiv(st.time, 60e9) > int64(st.minute):
		return errors.New("last tick is past the latest minute")
	case !inRange(st.open) || !inRange(st.dayClose()):
		return errors.New("open or last is outside the day's range")
	case st.volume.negative():
		return errors.New("volume is negative")
	case st.volume == sum{} && st.turnover != sum{}:
		return errors.New("turnover without volume")
	}
	return nil
}
