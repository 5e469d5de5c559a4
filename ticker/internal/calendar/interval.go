package calendar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// An Interval is the length of a candle, in seconds.
type Interval int32

// The usual intervals.
const (
	Second      Interval = 1
	Minute               = 60 * Second
	Hour                 = 60 * Minute
	Day                  = 24 * Hour
	Week                 = 7 * Day
	maxInterval          = 52 * Week
)

// ErrInterval is the error for one that is not [Valid].
var ErrInterval = errors.New("an interval is whole seconds up to a day, or whole days up to 52w, such as 5s, 15m, 4h, 1d or 1w")

// ParseInterval reads a text such as "5s", "1h30m", "1d" or "1w".
func ParseInterval(text string) (Interval, error) {
	seconds, ok := ParseSeconds(text)
	if !ok || seconds > int64(maxInterval) || !Valid(Interval(seconds)) {
		return 0, ErrInterval
	}
	return Interval(seconds), nil
}

// Valid reports whether candles can have an interval.
func Valid(i Interval) bool { return i > 0 && (i <= Day || i <= maxInterval && i%Day == 0) }

// ParseSeconds reads a positive duration of whole seconds, or a number of days, weeks or years of 365 days.
func ParseSeconds(text string) (int64, bool) {
	for unit, days := range map[string]int64{"d": 1, "w": 7, "y": 365} {
		if number, found := strings.CutSuffix(strings.ToLower(text), unit); found {
			n, err := strconv.ParseUint(number, 10, 16)
			return int64(n) * days * secondsPerDay, err == nil && n > 0
		}
	}
	d, err := str2duration.ParseDuration(text)
	return int64(d / time.Second), err == nil && d > 0 && d%time.Second == 0
}

var unitSeconds = map[rune]int64{'y': 365 * secondsPerDay, 'w': 7 * secondsPerDay, 'd': secondsPerDay, 'h': 3600, 'm': 60}

// SpellSeconds spells a duration in the first of some units that divides it, or else in seconds.
func SpellSeconds(seconds int64, units string) string {
	for _, unit := range units {
		if size := unitSeconds[unit]; seconds%size == 0 {
			return fmt.Sprintf("%d%c", seconds/size, unit)
		}
	}
	return fmt.Sprintf("%ds", seconds)
}

// String spells i in the largest of w, d, h, m and s that divides it.
func (i Interval) String() string { return SpellSeconds(int64(i), "wdhm") }

// MarshalText returns what [Interval.String] returns. It never fails.
func (i Interval) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads text as [ParseInterval] does.
func (i *Interval) UnmarshalText(text []byte) (err error) {
	*i, err = ParseInterval(string(text))
	return err
}
