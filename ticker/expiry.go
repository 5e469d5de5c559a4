package ticker

import (
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// An Expiry is the end of a rule, in Unix milliseconds. 0 is none.
type Expiry int64

// EndOfDay stands for the end of the session that is open when the rule is stored, or else of the next day's.
const EndOfDay Expiry = -1

// ExpiryAt returns t as an Expiry.
func ExpiryAt(t time.Time) (Expiry, error) {
	if t.UnixMilli() <= 0 || t.UTC().Year() > 2199 {
		return 0, fmt.Errorf("a rule expires from 1970 to 2199, not in %d", t.Year())
	}
	return Expiry(t.UnixMilli()), nil
}

// Passed reports whether e is a time, and not after now.
func (e Expiry) Passed(now time.Time) bool { return e > 0 && int64(e) <= now.UnixMilli() }

// String returns "day", a time in UTC, or "".
func (e Expiry) String() string {
	switch e {
	case 0:
		return ""
	case EndOfDay:
		return "day"
	}
	return time.UnixMilli(int64(e)).UTC().Format(time.RFC3339Nano)
}

// MarshalText returns what String does.
func (e Expiry) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads what String returns, with any offset, and with a space for the T as databases print it.
func (e *Expiry) UnmarshalText(text []byte) (err error) {
	switch t, notATime := time.Parse(time.RFC3339, strings.Replace(string(text), " ", "T", 1)); {
	case notATime == nil:
		*e, err = ExpiryAt(t)
	case len(text) == 0:
		*e = 0
	case strings.EqualFold(string(text), "day"):
		*e = EndOfDay
	default:
		err = fmt.Errorf("expires is day, or a time with its zone such as 2027-01-15T16:00:00+07:00, not %s", codec.Excerpt(string(text)))
	}
	return err
}
