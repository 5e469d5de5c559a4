package quote

import (
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// Base returns the price against which the day's change is measured.
func (st *Stats) Base() decimal.Decimal {
	switch {
	case st.hasPrevClose:
		return st.prevClose
	case st.unopened:
		return st.Last
	}
	return st.open
}

// Date returns that of the trading day whose change is measured. Before a session opens, that is its own.
func (st *Stats) Date() int32 {
	if st.eve {
		return st.eveDate
	}
	return st.Day.Date
}

// Turns reports whether a tick of some Unix second would be the first to be measured for a date.
func (st *Stats) Turns(second int64, c calendar.Calendar) (date int32, turns bool) {
	date = c.DateOfChange(second)
	return date, st.Ticks == 0 || date > st.Date() || st.unopened && !st.eve
}

// Turn makes that date the present one, with a previous close from elsewhere. That tick must come next.
func (st *Stats) Turn(date int32, prevClose decimal.Decimal) {
	st.turnTo(date)
	st.SetPrevClose(prevClose)
}

// SetPrevClose replaces any but the feed's.
func (st *Stats) SetPrevClose(price decimal.Decimal) {
	if !st.given {
		st.prevClose, st.hasPrevClose = price, true
	}
}

func (st *Stats) takePrevClose(t *ticker.Tick) {
	st.prevClose, st.hasPrevClose, st.given = t.PrevClose, true, true
}

func (st *Stats) turnTo(date int32) {
	st.eve, st.eveDate, st.given = true, date, false
	if !st.unopened {
		st.SetPrevClose(st.dayClose())
	}
}

// leaveSession takes a last tick that is outside the session.
func (st *Stats) leaveSession(t *ticker.Tick, second int64, c calendar.Calendar) {
	if !st.outside {
		st.offHours = offHours{outside: true, close: st.Last, closedAt: st.Time}
	}
	if date, turns := st.Turns(second, c); turns {
		st.turnTo(date)
	}
	if t.HasPrevClose && st.eve {
		st.takePrevClose(t)
	}
}

// dayClose returns the last price of the day's session so far.
func (st *Stats) dayClose() decimal.Decimal {
	if st.outside {
		return st.close
	}
	return st.Last
}
