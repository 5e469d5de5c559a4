package ticker

import "time"

// Seq is a tick's place in the order in which its symbol's ticks were
// appended. Major is compared first.
type Seq struct{ Major, Minor uint64 }

func (s Seq) before(t Seq) bool {
	return s.Major < t.Major || s.Major == t.Major && s.Minor < t.Minor
}

// A book is what a symbol's [Quote] is made from. The zero value has seen no ticks.
type book struct {
	// The last tick handled.
	time int64
	last Decimal

	// The present trading day.
	day             tradingDay
	open, high, low Decimal
	flow
	prevClose    Decimal
	hasPrevClose bool

	// Since the first tick.
	minute                    int32 // the latest seen, counted from 1970
	seq                       Seq   // the highest seen
	ticks, upticks, downticks uint64
	outOfOrder, late          uint64
}

// apply is the quote's part of [State.Apply]. It does not allocate.
func (b *book) apply(t *Tick, seq Seq, zone *time.Location) {
	second := floorDiv(t.Time, 1e9)
	minute := minuteOf(t.Time)

	if b.ticks == 0 {
		b.minute, b.last = minute, t.Price
		b.openDay(dayOf(second, zone), t.Price)
	} else if b.day.before(second, zone) {
		b.prevClose, b.hasPrevClose = b.last, true
		b.openDay(dayOf(second, zone), t.Price)
	}
	if t.HasPrevClose {
		b.prevClose, b.hasPrevClose = t.PrevClose, true
	}

	b.ticks++
	if seq.before(b.seq) {
		b.outOfOrder++
	} else {
		b.seq = seq
	}
	if minute < b.minute {
		b.late++
	} else {
		b.minute = minute
	}

	// The last price lies within the day's range, or the day has just opened
	// at this one. So only an uptick can be a high, and only a downtick a low.
	switch t.Price.Cmp(b.last) {
	case +1:
		b.upticks++
		if t.Price.Cmp(b.high) > 0 {
			b.high = t.Price
		}
	case -1:
		b.downticks++
		if t.Price.Cmp(b.low) < 0 {
			b.low = t.Price
		}
	}
	b.time, b.last = t.Time, t.Price
	b.add(t)
}

func (b *book) openDay(day tradingDay, price Decimal) {
	b.day = day
	b.open, b.high, b.low = price, price, price
	b.flow = flow{}
}

// base returns the price against which the day's change is measured.
func (b *book) base() Decimal {
	if b.hasPrevClose {
		return b.prevClose
	}
	return b.open
}
