package ticker

import "time"

// Seq is a tick's place in the order in which its symbol's ticks were
// appended. Major is compared first.
type Seq struct{ Major, Minor uint64 }

func (s Seq) before(t Seq) bool {
	return s.Major < t.Major || s.Major == t.Major && s.Minor < t.Minor
}

// stats are the running figures that a symbol's [Quote] is made from. The zero
// value has seen no ticks.
type stats struct {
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
func (st *stats) apply(t *Tick, seq Seq, zone *time.Location) {
	second := floorDiv(t.Time, 1e9)
	minute := minuteOf(t.Time)

	if st.ticks == 0 {
		st.minute, st.last = minute, t.Price
		st.openDay(dayOf(second, zone), t.Price)
	} else if st.day.before(second, zone) {
		st.prevClose, st.hasPrevClose = st.last, true
		st.openDay(dayOf(second, zone), t.Price)
	}
	if t.HasPrevClose {
		st.prevClose, st.hasPrevClose = t.PrevClose, true
	}

	st.ticks++
	if seq.before(st.seq) {
		st.outOfOrder++
	} else {
		st.seq = seq
	}
	if minute < st.minute {
		st.late++
	} else {
		st.minute = minute
	}

	// The last price lies within the day's range, or the day has just opened
	// at this one. So only an uptick can be a high, and only a downtick a low.
	switch t.Price.Cmp(st.last) {
	case +1:
		st.upticks++
		if t.Price.Cmp(st.high) > 0 {
			st.high = t.Price
		}
	case -1:
		st.downticks++
		if t.Price.Cmp(st.low) < 0 {
			st.low = t.Price
		}
	}
	st.time, st.last = t.Time, t.Price
	st.add(t)
}

// sizeOf returns what was traded by a tick that has the day's total.
func (st *stats) sizeOf(t *Tick, zone *time.Location) Decimal {
	switch {
	case st.ticks == 0 || st.day.before(floorDiv(t.Time, 1e9), zone):
		return t.Size
	case minuteOf(t.Time) < st.minute:
		return Decimal{}
	}
	return st.shortOf(t.Size)
}

func (st *stats) openDay(day tradingDay, price Decimal) {
	st.day = day
	st.open, st.high, st.low = price, price, price
	st.flow = flow{}
}

// base returns the price against which the day's change is measured.
func (st *stats) base() Decimal {
	if st.hasPrevClose {
		return st.prevClose
	}
	return st.open
}
