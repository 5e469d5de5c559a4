package ticker

import "github.com/ticklane/ticklane/ticker/internal/calendar"

// An Interval is the length of a candle, in seconds: up to a day, or whole days up to 52 weeks.
// Its text, also in JSON, is such as "5m".
type Interval = calendar.Interval

// The usual intervals, and the units of the others.
const (
	Second = calendar.Second
	Minute = calendar.Minute
	Hour   = calendar.Hour
	Day    = calendar.Day
)

// ParseInterval reads a text such as "5s", "1h30m", "1d" or "1w".
func ParseInterval(text string) (Interval, error) { return calendar.ParseInterval(text) }
