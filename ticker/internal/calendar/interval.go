package calendar

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// An Interval is the length of a candle, in seconds.
type Interval int32

// The usual intervals.
const (
	Second Interval = 1
	Minute          = 60 * Second
	Hour            = 60 * Minute
	Day             = 24 * Hour
	Week            = 7 * Day
	// Month stands for a calendar month. No multiple of it is a number of days.
	Month = 30*Day + 10*Hour + 29*Minute + 6*Second
)

// ErrInterval is the error for one that is not [Valid].
var ErrInterval = errors.New("an interval is whole seconds up to a day, whole days up to 52w, or months up to 12mo, such as 5s, 15m, 4h, 1d, 1w or 1mo")

// ParseInterval reads a text such as "5s", "1h30m", "1d", "1w" or "1mo".
func ParseInterval(text string) (Interval, error) {
	seconds, ok := ParseSeconds(text)
	if number, found := strings.CutSuffix(strings.ToLower(text), "mo"); found {
		months, err := strconv.ParseUint(number, 10, 8)
		seconds, ok = int64(months)*int64(Month), err == nil
	} else if seconds > int64(Day) && seconds%int64(Day) != 0 {
		ok = false
	}
	if !ok || seconds > math.MaxInt32 || !Valid(Interval(seconds)) {
		return 0, ErrInterval
	}
	return Interval(seconds), nil
}

// Valid reports whether candles can have an interval.
func Valid(i Interval) bool {
	return i > 0 && (i <= Day || i <= 52*Week && i%Day == 0 || i <= 12*Month && i%Month == 0)
}

// Divides reports whether candles of one interval can be made from those of a part.
func Divides(part, whole Interval) bool {
	if whole%Month == 0 {
		whole = Day
	}
	return whole%part == 0
}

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

// String spells i in the largest of mo, w, d, h, m and s that divides it.
func (i Interval) String() string {
	if i > 0 && i%Month == 0 {
		return fmt.Sprintf("%dmo", i/Month)
	}
	return SpellSeconds(int64(i), "wdhm")
}

// MarshalText returns what [Interval.String] returns. It never fails.
func (i Interval) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads text as [ParseInterval] does.
func (i *Interval) UnmarshalText(text []byte) (err error) {
	*i, err = ParseInterval(string(text))
	return err
}
