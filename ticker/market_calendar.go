package ticker

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Session is the hours of a trading day on a zone's clocks, without their end. It may cross
// midnight. The zero value is the calendar day.
type Session struct {
	// open is in seconds after midnight, and pause is what the session lacks of 24 hours.
	open, pause int32
}

// ParseSession reads a text such as "09:30-16:00" or "17:00-16:00".
func ParseSession(text string) (Session, error) {
	from, to, _ := strings.Cut(strings.ReplaceAll(text, "24:00", "00:00"), "-")
	open, openErr := time.Parse("15:04", strings.TrimSpace(from))
	end, endErr := time.Parse("15:04", strings.TrimSpace(to))
	if openErr != nil || endErr != nil {
		return Session{}, errors.New("a session is two times of day, such as 09:30-16:00")
	}
	return Session{int32(open.Hour()*3600 + open.Minute()*60), int32(open.Sub(end)/time.Second+secondsPerDay) % secondsPerDay}, nil
}

// String returns what [ParseSession] reads.
func (s Session) String() string {
	end := (s.open + secondsPerDay - s.pause) % secondsPerDay
	return fmt.Sprintf("%02d:%02d-%02d:%02d", s.open/3600, s.open/60%60, end/3600, end/60%60)
}

// A calendar tells the days and candles of a zone, which begin with its session. Its times are Unix seconds.
type calendar struct {
	zone *time.Location
	Session
}

// offset is what a time lacks of that on a clock which shows midnight when the session opens.
func (c calendar) offset(second int64) int64 {
	_, offset := time.Unix(second, 0).In(c.zone).Zone()
	return int64(offset) - int64(c.open)
}

// date counts the days from 1970 to that on which a time's trading day has begun.
func (c calendar) date(second int64) int32 {
	return int32(floorDiv(second+c.offset(second), secondsPerDay))
}

func (c calendar) inSession(second int64) bool {
	if c.pause == 0 {
		return true
	}
	local := second + c.offset(second)
	return local-floorDiv(local, secondsPerDay)*secondsPerDay < int64(secondsPerDay-c.pause)
}

// dayStart is the reverse of date.
func (c calendar) dayStart(date int64) int64 {
	noon := date*secondsPerDay + secondsPerDay/2
	return c.start(noon-c.offset(noon), dayLong)
}

// overnight is 1 if a trading day bears the date after that of its opening, and else 0.
func (c calendar) overnight() int64 {
	if c.open > c.pause {
		return 1
	}
	return 0
}

// start returns when the candle that holds a time begins. Candles follow the zone's clocks, so one
// that spans a change of them is longer or shorter than l. Weeks begin with Monday's trading day.
func (c calendar) start(second int64, l Length) int64 {
	length := int64(l)
	switch {
	case minuteLong%l == 0:
		return floorDiv(second, length) * length
	case l > dayLong:
		days, sinceMonday := length/secondsPerDay, 3+c.overnight()
		return c.dayStart(floorDiv(int64(c.date(second))+sinceMonday, days)*days - sinceMonday)
	case dayLong%l != 0 && c.Session != Session{}:
		day := c.start(second, dayLong)
		return day + (second-day)/length*length
	}
	offset := c.offset(second)
	onTheClock := floorDiv(second+offset, length) * length
	start := onTheClock - offset
	before := c.offset(start - length)
	switch first := onTheClock - before; {
	case before == offset:
	case c.offset(first) == before && start-first < length:
		return first // the clocks showed that time before they changed
	case c.offset(start) != offset:
		change, _ := time.Unix(second, 0).In(c.zone).ZoneBounds()
		return change.Unix() // they skipped it
	}
	return start
}

// next returns the start of the candle after the one that has this.
func (c calendar) next(start int64, l Length) int64 {
	for later := start + int64(l); ; later += min(int64(l), 1800) {
		if next := c.start(later, l); next > start {
			return next
		}
	}
}

// end is next, but that a day or a week ends with its last session.
func (c calendar) end(start int64, l Length) int64 {
	next := c.next(start, l)
	if l < dayLong || c.pause == 0 {
		return next
	}
	end := next - int64(c.pause)
	return end + c.offset(next) - c.offset(end)
}
