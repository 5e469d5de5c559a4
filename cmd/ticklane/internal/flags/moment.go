package flags

import (
	"errors"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/ticklane/ticklane/ticker"
)

// A Moment is a time as a flag gave it, which may still need a zone.
type Moment func(zone *time.Location) time.Time

// In returns the zero time for a flag that was not given.
func (m Moment) In(zone *time.Location) time.Time {
	if m == nil {
		return time.Time{}
	}
	return m(zone)
}

// ParseMoment takes a time, a date, or how long ago.
func ParseMoment(text string) (Moment, error) {
	if ago, err := str2duration.ParseDuration(text); err == nil && ago > 0 {
		t := time.Now().Add(-ago)
		return func(*time.Location) time.Time { return t }, nil
	}
	if _, err := ticker.ParseTime(text, time.UTC); err == nil {
		return func(zone *time.Location) time.Time {
			t, _ := ticker.ParseTime(text, zone) // it fits in any zone
			return t
		}, nil
	}
	return nil, errors.New("give a time such as 2025-02-21T09:00:00+07:00, 2025-02-21T09:00 or 2025-02-21, or how long ago, such as 2h")
}
