package ticker

// Seq is a tick's place in the order in which its symbol's ticks were
// appended. Major is compared first.
type Seq struct{ Major, Minor uint64 }

func (s Seq) before(t Seq) bool {
	return s.Major < t.Major || s.Major == t.Major && s.Minor < t.Minor
}

// stats are the running figures that a symbol's [Quote] is made from. The zero
// value has seen no ticks.
type stats struct {
	// The last tick that has moved the price.
	time int64
	last Decimal

	// The present trading day.
	day             tradingDay
	open, high, low Decimal
	flow
	prevClose    Decimal
	hasPrevClose bool
	offHours
	// total is the latest running total of the feed's.
	total Decimal

	// Since the first tick.
	minute                    int32 // the latest seen, counted from 1970
	seq                       Seq   // the highest seen
	ticks, upticks, downticks uint64
	outOfOrder, late          uint64
}

// offHours is zero unless the last tick was outside the session.
type offHours struct {
	outside bool
	// unopened is set if all were. If not, close is the day's last price, from closedAt.
	unopened bool
	close    Decimal
	closedAt int64
}

// apply is the quote's part of [Market.Apply]. It reports whether t has become the last tick, and does not allocate.
func (st *stats) apply(t *Tick, seq Seq, c calendar, rule LateRule) (isLast bool) {
	second, minute := floorDiv(t.Time, 1e9), minuteOf(t.Time)
	st.ticks++
	if st.ticks == 1 {
		st.minute, st.last, st.offHours = minute, t.Price, offHours{outside: true, unopened: true}
	}
	if seq.before(st.seq) {
		st.outOfOrder++
	} else {
		st.seq = seq
	}
	isLast = minute >= st.minute
	if isLast {
		st.minute = minute
	} else {
		st.late, isLast = st.late+1, rule == ApplyLate
	}

	if c.inSession(second) {
		st.addToDay(t, second, c, isLast)
	} else if isLast && !st.outside {
		st.offHours = offHours{outside: true, close: st.last, closedAt: st.time}
	}
	if !isLast {
		return false
	}
	switch t.Price.Cmp(st.last) {
	case +1:
		st.upticks++
	case -1:
		st.downticks++
	}
	st.time, st.last = t.Time, t.Price
	return true
}

func (st *stats) addToDay(t *Tick, second int64, c calendar, isLast bool) {
	opens := st.unopened || st.day.before(second, c)
	switch {
	case opens:
		if !st.unopened {
			st.prevClose, st.hasPrevClose = st.dayClose(), true
		}
		st.openDay(dayOf(second, c), t.Price)
	case !isLast && c.date(second) < st.day.date:
		return
	case t.Price == st.last && !st.outside:
	case t.Price.Cmp(st.high) > 0:
		st.high = t.Price
	case t.Price.Cmp(st.low) < 0:
		st.low = t.Price
	}
	if t.HasPrevClose && isLast {
		st.prevClose, st.hasPrevClose = t.PrevClose, true
	}
	st.add(t)
	switch {
	case !st.outside:
	case isLast:
		st.offHours = offHours{}
	case opens || t.Time >= st.closedAt:
		st.offHours = offHours{outside: true, close: t.Price, closedAt: t.Time}
	}
}

// dayClose returns the last price of the day's session so far.
func (st *stats) dayClose() Decimal {
	if st.outside {
		return st.close
	}
	return st.last
}

// traded returns the size of a tick that has the day's total. A total may begin again with
// the day or outside the session. Within it, one that falls is a correction.
func (st *stats) traded(t *Tick, c calendar) Decimal {
	second, before := floorDiv(t.Time, 1e9), st.total
	falls := t.Size.Cmp(before) < 0
	switch inSession := c.inSession(second); {
	case st.ticks > 0 && minuteOf(t.Time) < st.minute:
		return Decimal{}
	case falls && (!inSession || st.outside || st.ticks == 0), st.ticks > 0 && inSession && !st.outside && st.day.before(second, c):
		before = Decimal{}
	case falls:
		return Decimal{}
	}
	st.total = t.Size.Coarse()
	return difference(st.total, before)
}

func (st *stats) openDay(day tradingDay, price Decimal) {
	st.day = day
	st.open, st.high, st.low = price, price, price
	st.flow = flow{}
}

// thaw takes back what a tick from after a Unix second has done to the minute and the day.
func (st *stats) thaw(now int64, c calendar) {
	if st.time > now*1e9 {
		st.time = 0 // so that no tick is late
	}
	st.minute = minuteOf(st.time)
	if st.day.date > c.date(now) {
		st.day = dayOf(floorDiv(st.time, 1e9), c)
	}
}

// base returns the price against which the day's change is measured.
func (st *stats) base() Decimal {
	switch {
	case st.hasPrevClose:
		return st.prevClose
	case st.unopened:
		return st.last
	}
	return st.open
}
