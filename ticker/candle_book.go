package ticker

import (
	"encoding/binary"
	"errors"
	"math"
)

// A book is a symbol's candles under a [Market]. A tick is added to one bar only, of the base
// length, which is a minute or less. The rest follows when that closes:
//
//   - The bar joins the page, which is filed as a row when the next page begins.
//   - It is merged into the run, which has the closed bars since a longer candle last began.
//   - When a longer one begins, the run is merged into the open candle of each tier.
//
// None of that reads a row. A tick of another time than the open bar's is a stray.
// Strays gather, and are then merged into stored candles, which may have to be read.
//
// What is seldom needed is kept in its stored form, so that a State stays cheap to copy.
type book struct {
	// base is 0 in a State that no Market has touched. Its candles need not be among those that are kept.
	base      Length
	keepsBase bool
	// start is that of the open bar, or of the last one if the clock has closed it.
	start int64

	// page has the closed bars of the row at pageRow. No row has a later one than latest.
	page            string
	pageRow, latest int64

	run       span
	runEnd    int64
	runLength uint32 // in bars
	tiers     string
	// tiersEnd is the earliest end of a tier's open candle that has changed since it was last closed.
	tiersEnd int64

	strays string
	// These are Unix milliseconds: from when the strays are due, when the last tick was stored, and what Alarm has said.
	straysDue, stored, alarm int64
	// ahead counts the ticks in a row that were from the future, up to steadilyAhead.
	ahead uint8
	// rewrites counts the changes of rows that were filed before.
	rewrites uint32
}

const (
	// These lie before and after every time, in seconds and in milliseconds, and leave room to add to them.
	startOfTime = math.MinInt64 >> 16
	endOfTime   = math.MaxInt64 >> 12

	// barsInRow is how many base candles share a row. A longer one has a row to itself.
	barsInRow = 30
	// steadilyAhead is after how many ticks from the future the open bar follows them.
	steadilyAhead = 3
	// maxStrays bounds the bars that wait to be merged.
	maxStrays = 32
)

// due returns the Unix millisecond from which the clock counts for the open bar, or else for the tiers.
func (b *book) due(open bool) int64 {
	end := b.tiersEnd
	if open {
		end = b.start + int64(b.base)
	}
	return min(max(min(end, endOfTime/1000+1)*1000, b.stored), endOfTime)
}

// holds reports whether a tick is of the open bar's time.
func (b *book) holds(t *Tick) bool { return uint64(t.Time-b.start*1e9) < uint64(b.base)*1e9 }

// rowOf returns the start of the row that holds a candle.
func (b *book) rowOf(l Length, start int64) int64 {
	if l != b.base {
		return start
	}
	return floorDiv(start, barsInRow*int64(l)) * barsInRow * int64(l)
}

// A row's name has its length in 3 bytes, and its start plus bias in 5.
const bias = 1 << 39

func rowOfName(name string) int64 {
	return int64(binary.BigEndian.Uint64([]byte(name[1:]))&(2*bias-1)) - bias
}

func candleRowName(l Length, row int64) string {
	name := binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), candleRows), uint64(l)<<40|uint64(min(max(row, -bias), bias-1)+bias))
	return string(name)
}

func (b *book) numbers() [8]*int64 {
	return [...]*int64{&b.start, &b.pageRow, &b.latest, &b.runEnd, &b.tiersEnd, &b.straysDue, &b.stored, &b.alarm}
}

// appendBook appends the stored form of b, and the times of the open bar.
func appendBook(dst []byte, b *book, open *bar) []byte {
	head := uint64(b.base)<<3 | uint64(b.ahead)<<1
	if b.keepsBase {
		head |= 1
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, head), uint64(b.rewrites)), uint64(b.runLength))
	for _, n := range b.numbers() {
		dst = binary.AppendVarint(dst, *n)
	}
	if b.runLength > 0 {
		dst = appendSpan(dst, &b.run, b.start)
	}
	if open.ticks > 0 {
		dst = appendTimes(dst, open, b.start)
	}
	return appendField(appendField(appendField(dst, b.page), b.tiers), b.strays)
}

func (r *reader) book(open *bar) book {
	head := r.uvarint32()
	b := book{base: Length(head >> 3), ahead: uint8(head >> 1 & 3), keepsBase: head&1 != 0, rewrites: r.uvarint32(), runLength: r.uvarint32()}
	if b.base == 0 || minuteLong%b.base != 0 {
		r.fail(errors.New("the candles have no proper length"))
	}
	for _, n := range b.numbers() {
		*n = r.varint()
	}
	if b.runLength > 0 {
		b.run = r.span(b.start)
	}
	if open.ticks > 0 {
		r.times(open, b.start)
	}
	b.page, b.tiers, b.strays = string(r.field()), string(r.field()), string(r.field())
	return b
}
