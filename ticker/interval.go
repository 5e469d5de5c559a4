package ticker

import "github.com/ticklane/ticklane/ticker/internal/calendar"

// An Interval is the length of a candle, in seconds: up to a day, whole days up to 52 weeks, or up to 12 months.
// Its text, also in JSON, is such as "5m".
type Interval = calendar.Interval

// The usual intervals, and the units of the others.
const (
	Second = calendar.Second
	Minute = calendar.Minute
	Hour   = calendar.Hour
	Day    = calendar.Day
	// Month stands for a calendar month, however long that is.
	Month = calendar.Month
)

// ParseInterval reads a text such as "5s", "1h30m", "1d", "1w" or "1mo".
func ParseInterval(text string) (Interval, error) { return calendar.ParseInterval(text) }
