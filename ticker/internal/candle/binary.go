package candle

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// barsRunOn is a bit of a stored Book's head, above its base.
const barsRunOn = 1 << 9

func (b *Book) numbers() [8]*int64 {
	return [...]*int64{&b.start, &b.bars.pageRow, &b.bars.latest, &b.runEnd, &b.tiersEnd, &b.amendmentsDue, &b.stored, &b.alarm}
}

// AppendOpen appends the stored form of the open bar.
func (b *Book) AppendOpen(dst []byte) []byte { return appendBar(dst, &b.open) }

// AppendRest appends that of all else, for a Book that has begun.
func (b *Book) AppendRest(dst []byte) []byte {
	head := uint64(b.base)<<3 | uint64(b.ahead)<<1
	if b.keepsBase {
		head |= 1
	}
	if b.bars.pageRunsOn {
		head |= barsRunOn
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, head), uint64(b.rewrites)), uint64(b.runLength))
	for _, n := range b.numbers() {
		dst = binary.AppendVarint(dst, *n)
	}
	if b.runLength > 0 {
		dst = appendSpan(dst, &b.run, b.start)
	}
	if b.open.ticks > 0 {
		dst = appendTimes(dst, &b.open, b.start)
	}
	return codec.AppendField(codec.AppendField(codec.AppendField(dst, b.bars.page), b.tiers), b.amendments)
}

// ReadBook reads what [Book.AppendRest] wrote, for the bar that [Book.AppendOpen] did.
func ReadBook(r *codec.Reader, open Bar) Book {
	head := r.Uvarint32()
	b := Book{open: open, base: calendar.Interval(head &^ barsRunOn >> 3), ahead: uint8(head >> 1 & 3), keepsBase: head&1 != 0}
	b.bars.pageRunsOn = head&barsRunOn != 0
	b.rewrites, b.runLength = r.Uvarint32(), r.Uvarint32()
	if b.base == 0 || calendar.Minute%b.base != 0 {
		r.Fail(errors.New("the candles have no proper length"))
	}
	for _, n := range b.numbers() {
		*n = r.Varint()
	}
	if b.runLength > 0 {
		b.run = readSpan(r, b.start)
	}
	if b.open.ticks > 0 {
		readTimes(r, &b.open, b.start)
	}
	b.bars.page, b.tiers, b.amendments = string(r.Field()), string(r.Field()), string(r.Field())
	return b
}

// Decode reads the value that a [Store] was given for a closed candle.
func Decode(symbol string, value []byte) (ticker.Candle, error) {
	r := codec.NewReader(value)
	interval := calendar.Interval(r.Uvarint32())
	s := readSpan(&r, r.Varint())
	if !calendar.Valid(interval) || s.revision == 0 || s.ticks == 0 {
		r.Fail(errors.New("it is no closed candle"))
	}
	if err := r.Finish(); err != nil {
		return ticker.Candle{Symbol: symbol}, fmt.Errorf("decode candle: %w", err)
	}
	c := s.candle(symbol, interval)
	c.Closed, c.Revision = true, s.revision
	return c, nil
}
