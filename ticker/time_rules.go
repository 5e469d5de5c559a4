package ticker

import "github.com/ticklane/ticklane/ticker/internal/calendar"

// A Session is the hours of a trading day on a zone's clocks, without their end. It may cross
// midnight. The zero value is the calendar day.
type Session = calendar.Session

// ParseSession reads a text such as "09:30-16:00" or "17:00-16:00".
func ParseSession(text string) (Session, error) { return calendar.ParseSession(text) }

// A LateRule says what a tick does to its quote if that has seen a later minute.
type LateRule uint8

const (
	// ReviseLate counts it in the day's range and volume, if it is of that day. It is not the last tick, and fires no rule.
	ReviseLate LateRule = iota
	// ApplyLate makes it the last tick, like any other.
	ApplyLate
)
