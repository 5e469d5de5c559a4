package ticker

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// An Interval is the length of a candle, in minutes: from [Minute] to [Day].
type Interval int32

// The usual intervals.
const (
	Minute Interval = 1
	Hour            = 60 * Minute
	Day             = 24 * Hour
)

var errInterval = errors.New("an interval is whole minutes from 1m to 1d, such as 5m or 4h")

// ParseInterval reads a text such as "5m", "1h30m" or "1d".
func ParseInterval(text string) (Interval, error) {
	if strings.EqualFold(text, Day.String()) {
		return Day, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d%time.Minute != 0 || d < time.Minute || d > 24*time.Hour {
		return 0, errInterval
	}
	return Interval(d / time.Minute), nil
}

// String spells i in the largest of d, h and m that divides it.
func (i Interval) String() string {
	switch {
	case i == Day:
		return "1d"
	case i%Hour == 0:
		return fmt.Sprintf("%dh", i/Hour)
	}
	return fmt.Sprintf("%dm", int32(i))
}

// MarshalText returns what [Interval.String] returns. It never fails.
func (i Interval) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads text as [ParseInterval] does.
func (i *Interval) UnmarshalText(text []byte) (err error) {
	*i, err = ParseInterval(string(text))
	return err
}
