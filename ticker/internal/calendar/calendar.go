// Package calendar tells where trading days and candles begin and end, on the clocks of a zone.
package calendar

import (
	"time"
)

// A Calendar tells the days and candles of a zone, which begin with its session. Its times are Unix seconds.
type Calendar struct {
	Zone    *time.Location
	Session Session
}

// offset is what a time lacks of that on a clock which shows midnight when the session opens.
func (c Calendar) offset(second int64) int64 {
	_, offset := time.Unix(second, 0).In(c.Zone).Zone()
	return int64(offset) - int64(c.Session.open)
}

// Date counts the days from 1970 to that on which a time's trading day has begun.
func (c Calendar) Date(second int64) int32 {
	return int32(FloorDiv(second+c.offset(second), secondsPerDay))
}

// InSession reports whether a time is within the hours of its trading day.
func (c Calendar) InSession(second int64) bool {
	if c.Session.pause == 0 {
		return true
	}
	local := second + c.offset(second)
	return local-FloorDiv(local, secondsPerDay)*secondsPerDay < int64(secondsPerDay-c.Session.pause)
}

// DateOfChange is Date, but that the hours before a session have its date. They begin
// at midnight or, if that is within the session, halfway through its pause.
func (c Calendar) DateOfChange(second int64) int32 {
	early := c.Session.open
	if early == 0 || early > c.Session.pause {
		early = c.Session.pause / 120 * 60
	}
	return int32(FloorDiv(second+c.offset(second)+int64(early), secondsPerDay))
}

// DayStart is the reverse of Date.
func (c Calendar) DayStart(date int64) int64 {
	noon := date*secondsPerDay + secondsPerDay/2
	return c.Start(noon-c.offset(noon), Day)
}

// overnight is 1 if a trading day bears the date after that of its opening, and else 0.
func (c Calendar) overnight() int64 {
	if c.Session.open > c.Session.pause {
		return 1
	}
	return 0
}

// Start returns when the candle that holds a time begins. Candles follow the zone's clocks, so one
// that spans a change of them is longer or shorter than i. Weeks begin with Monday's trading day, and months with that of the first.
func (c Calendar) Start(second int64, i Interval) int64 {
	length := int64(i)
	switch {
	case Minute%i == 0:
		return FloorDiv(second, length) * length
	case i%Month == 0:
		year, month, _ := time.Unix((int64(c.Date(second))+c.overnight())*secondsPerDay, 0).UTC().Date()
		months := int64(i / Month)
		return c.StartOfDate(0, time.Month(FloorDiv(int64(year)*12+int64(month-1), months)*months+1), 1)
	case i > Day:
		days, sinceMonday := length/secondsPerDay, 3+c.overnight()
		return c.DayStart(FloorDiv(int64(c.Date(second))+sinceMonday, days)*days - sinceMonday)
	case Day%i != 0 && c.Session != Session{}:
		day := c.Start(second, Day)
		return day + (second-day)/length*length
	}
	offset := c.offset(second)
	onTheClock := FloorDiv(second+offset, length) * length
	start := onTheClock - offset
	before := c.offset(start - length)
	switch first := onTheClock - before; {
	case before == offset:
	case c.offset(first) == before && start-first < length:
		return first // the clocks showed that time before they changed
	case c.offset(start) != offset:
		change, _ := time.Unix(second, 0).In(c.Zone).ZoneBounds()
		return change.Unix() // they skipped it
	}
	return start
}

// Next returns the start of the candle after the one that has this.
func (c Calendar) Next(start int64, i Interval) int64 {
	for later := start + int64(i); ; later += min(int64(i), 1800) {
		if next := c.Start(later, i); next > start {
			if short := c.Start(next-1, i); short > start { // the clocks have skipped its beginning
				return short
			}
			return next
		}
	}
}

// End is Next, but that a day or a week ends with its last session.
func (c Calendar) End(start int64, i Interval) int64 {
	next := c.Next(start, i)
	if i < Day || c.Session.pause == 0 {
		return next
	}
	end := next - int64(c.Session.pause)
	return end + c.offset(next) - c.offset(end)
}

// Pauses reports whether the session lacks some of the day.
func (c Calendar) Pauses() bool { return c.Session.pause > 0 }

// Tiles reports whether the session is a whole number of intervals.
func (c Calendar) Tiles(i Interval) bool { return c.Session.pause%int32(i) == 0 }

// StartOfDate returns when the trading day begins that bears a date.
func (c Calendar) StartOfDate(year int, month time.Month, day int) int64 {
	return c.DayStart(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay - c.overnight())
}

// NextClose returns the end of the session that is open at a time, or else of the next.
func (c Calendar) NextClose(second int64) int64 {
	day := c.Start(second, Day)
	if c.End(day, Day) <= second {
		day = c.Next(day, Day)
	}
	return c.End(day, Day)
}
