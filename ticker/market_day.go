package ticker

const secondsPerDay = 24 * 60 * 60

// tradingDay is a date of some calendar. It tells in one comparison that
// a time is not past that date, so the zone is consulted only near its end.
type tradingDay struct {
	date int32 // days since 1970-01-01

	// offset is the calendar's largest, in seconds, around the
	// midnight that ends the date. When the clocks change, that midnight may
	// not exist or may come twice, but it is no earlier than this implies.
	offset int32
}

// dayOf returns the day in which a Unix second falls.
func dayOf(second int64, c calendar) tradingDay {
	day := tradingDay{date: c.date(second)}
	end := day.endInUTC()
	day.offset = int32(max(c.offset(end-secondsPerDay), c.offset(end), c.offset(end+secondsPerDay), c.offset(end+int64(c.open)+secondsPerDay)))
	return day
}

// before reports whether a Unix second falls on a later date than d.
func (d tradingDay) before(second int64, c calendar) bool {
	return second+int64(d.offset) >= d.endInUTC() && c.date(second) > d.date
}

// endInUTC returns the Unix second at which d's date ends in UTC.
func (d tradingDay) endInUTC() int64 { return (int64(d.date) + 1) * secondsPerDay }

// minuteOf counts the minutes from 1970 to a time in Unix nanoseconds.
func minuteOf(nanos int64) int32 { return int32(floorDiv(nanos, 60e9)) }

// floorDiv divides by a positive b, rounding down for times before 1970 too.
func floorDiv(a, b int64) int64 {
	if a < 0 {
		return (a+1)/b - 1
	}
	return int64(uint64(a) / uint64(b))
}
