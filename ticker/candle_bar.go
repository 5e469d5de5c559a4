package ticker

import "encoding/binary"

// A bar sums up the ticks of some time, exactly. It is a [Candle] in the making.
type bar struct {
	open, high, low, close Decimal
	flow
	ticks uint64
	// These are the times of open and close, in Unix nanoseconds. They are 0 if those go by the order of handling.
	firstAt, lastAt int64
}

// addByTime is add for a bar whose open and close go by time. On a tie they go by order.
func (b *bar) addByTime(t *Tick) {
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

func (b *bar) add(t *Tick) {
	switch {
	case b.ticks == 0:
		b.open, b.high, b.low = t.Price, t.Price, t.Price
	case t.Price == b.close:
	case t.Price.Cmp(b.high) > 0:
		b.high = t.Price
	case t.Price.Cmp(b.low) < 0:
		b.low = t.Price
	}
	b.close = t.Price
	b.ticks++
	b.flow.add(t)
}

// merge adds a bar that was handled later. Neither may be empty.
func (b *bar) merge(later *bar) {
	if later.firstAt < b.firstAt {
		b.open, b.firstAt = later.open, later.firstAt
	}
	if later.lastAt >= b.lastAt {
		b.close, b.lastAt = later.close, later.lastAt
	}
	b.high, b.low = higher(b.high, later.high), lower(b.low, later.low)
	b.ticks += later.ticks
	b.flow.merge(&later.flow)
}

// The flags of a stored bar.
const (
	barFlat   = 1 << 0
	barPlaces = 1 << 1
	barFlags  = 2 // how many there are
)

// maxBarSize is the most that appendBar appends.
const maxBarSize = binary.MaxVarintLen64 + 4*(9+1) + 2*(2+sumBytes)

// appendBar appends the stored form of b.
//
//	head    uvarint  bit 0     all its ticks have one price
//	                 bit 1     some price has places
//	                 bits 2-   the number of ticks
//	prices  1 or 4   open, then unless bit 0 high, low and close: a varint
//	                 coefficient, then a byte of places if bit 1
//	flow    2 sums   volume and turnover, as in stats
func appendBar(dst []byte, b *bar) []byte {
	head := b.ticks << barFlags
	if b.high == b.low {
		head |= barFlat
	}
	places := b.open.places|b.high.places|b.low.places|b.close.places != 0
	if places {
		head |= barPlaces
	}
	dst = appendDecimal(binary.AppendUvarint(dst, head), b.open, places)
	if head&barFlat == 0 {
		dst = appendDecimal(appendDecimal(appendDecimal(dst, b.high, places), b.low, places), b.close, places)
	}
	return appendFlow(dst, &b.flow)
}

func (r *reader) bar() bar {
	head := r.uvarint()
	price := func() Decimal { return r.decimal(r.varint(), head&barPlaces != 0) }
	open := price()
	b := bar{open: open, high: open, low: open, close: open, ticks: head >> barFlags}
	if head&barFlat == 0 {
		b.high, b.low, b.close = price(), price(), price()
	}
	b.flow = r.flow()
	return b
}
