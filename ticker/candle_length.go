package ticker

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Length is that of a candle, in seconds. It is what an [Interval] is, for candles
// that may be shorter than a minute or longer than a day.
type Length int32

const (
	minuteLong Length = 60
	hourLong          = 60 * minuteLong
	dayLong           = 24 * hourLong
	weekLong          = 7 * dayLong
	maxLength         = 52 * weekLong
)

var errLength = errors.New("an interval is whole seconds up to a day, or whole days up to 52w, such as 5s, 15m, 4h, 1d or 1w")

// Length returns i in seconds.
func (i Interval) Length() Length { return Length(i) * minuteLong }

// ParseLength reads a text such as "5s", "1h30m", "1d" or "1w".
func ParseLength(text string) (Length, error) {
	seconds, ok := parseSeconds(text)
	if !ok || seconds > int64(maxLength) || !Length(seconds).valid() {
		return 0, errLength
	}
	return Length(seconds), nil
}

func (l Length) valid() bool { return l > 0 && (l <= dayLong || l <= maxLength && l%dayLong == 0) }

// parseSeconds reads a positive duration of whole seconds, or a number of days, weeks or years of 365 days.
func parseSeconds(text string) (int64, bool) {
	for unit, days := range map[string]int64{"d": 1, "w": 7, "y": 365} {
		if number, found := strings.CutSuffix(strings.ToLower(text), unit); found {
			n, err := strconv.ParseUint(number, 10, 16)
			return int64(n) * days * secondsPerDay, err == nil && n > 0
		}
	}
	d, err := time.ParseDuration(text)
	return int64(d / time.Second), err == nil && d > 0 && d%time.Second == 0
}

func spellSeconds(seconds int64, units string) string {
	for _, unit := range units {
		if size := map[rune]int64{'y': 365 * secondsPerDay, 'w': 7 * secondsPerDay, 'd': secondsPerDay, 'h': 3600, 'm': 60}[unit]; seconds%size == 0 {
			return fmt.Sprintf("%d%c", seconds/size, unit)
		}
	}
	return fmt.Sprintf("%ds", seconds)
}

// String spells l in the largest of w, d, h, m and s that divides it.
func (l Length) String() string { return spellSeconds(int64(l), "wdhm") }

// MarshalText returns what [Length.String] returns. It never fails.
func (l Length) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads text as [ParseLength] does.
func (l *Length) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLength(string(text))
	return err
}
