package candle

import (
	"encoding/binary"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/codec"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// A Bar sums up the ticks of some time, exactly. It is a candle in the making.
type Bar struct {
	open, high, low, close decimal.Decimal
	flow                   decimal.Flow
	ticks                  uint64
	// These are the times of open and close, in Unix nanoseconds.
	firstAt, lastAt int64
}

// addByTime adds a tick. The open and the close go by time, and on a tie by order.
func (b *Bar) addByTime(t *ticker.Tick) {
	last := b.close
	switch {
	case b.ticks == 0:
		b.firstAt, b.lastAt = t.Time, t.Time
	case t.Time >= b.lastAt:
		b.lastAt = t.Time
	default:
		b.add(t)
		if t.Time < b.firstAt {
			b.open, b.firstAt = t.Price, t.Time
		}
		b.close = last
		return
	}
	b.add(t)
}

func (b *Bar) add(t *ticker.Tick) {
	switch {
	case b.ticks == 0:
		b.open, b.high, b.low = t.Price, t.Price, t.Price
	case t.Price == b.close:
	case decimal.Less(b.high, t.Price):
		b.high = t.Price
	case decimal.Less(t.Price, b.low):
		b.low = t.Price
	}
	b.close = t.Price
	b.ticks++
	b.flow.Add(t.Price, t.Size)
}

// merge adds a bar that was handled later. Neither may be empty.
func (b *Bar) merge(later *Bar) {
	if later.firstAt < b.firstAt {
		b.open, b.firstAt = later.open, later.firstAt
	}
	if later.lastAt >= b.lastAt {
		b.close, b.lastAt = later.close, later.lastAt
	}
	b.high, b.low = decimal.Max(b.high, later.high), decimal.Min(b.low, later.low)
	b.ticks += later.ticks
	b.flow.Merge(&later.flow)
}

// The flags of a stored bar.
const (
	barFlat   = 1 << 0
	barPlaces = 1 << 1
	barFlags  = 2 // how many there are
)

// maxBarSize is the most that appendBar appends.
const maxBarSize = binary.MaxVarintLen64 + 4*(9+1) + decimal.MaxFlowSize

// appendBar appends the stored form of b.
//
//	head    uvarint  bit 0     all its ticks have one price
//	                 bit 1     some price has places
//	                 bits 2-   the number of ticks
//	prices  1 or 4   open, then unless bit 0 high, low and close: a varint
//	                 coefficient, then a byte of places if bit 1
//	flow    2 sums   volume and turnover, as in a quote
func appendBar(dst []byte, b *Bar) []byte {
	head := b.ticks << barFlags
	if b.high == b.low {
		head |= barFlat
	}
	places := decimal.AnyHasPlaces(b.open, b.high, b.low, b.close)
	if places {
		head |= barPlaces
	}
	dst = decimal.Append(binary.AppendUvarint(dst, head), b.open, places)
	if head&barFlat == 0 {
		dst = decimal.Append(decimal.Append(decimal.Append(dst, b.high, places), b.low, places), b.close, places)
	}
	return b.flow.Append(dst)
}

// ReadBar reads what appendBar wrote, which lacks the times.
func ReadBar(r *codec.Reader) Bar {
	head := r.Uvarint()
	price := func() decimal.Decimal { return decimal.Read(r, r.Varint(), head&barPlaces != 0) }
	open := price()
	b := Bar{open: open, high: open, low: open, close: open, ticks: head >> barFlags}
	if head&barFlat == 0 {
		b.high, b.low, b.close = price(), price(), price()
	}
	b.flow = decimal.ReadFlow(r)
	return b
}
