package ticker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker/internal/codec"
	"github.com/ticklane/ticklane/ticker/internal/stamp"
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

// UnmarshalText reads "day", or what [ParseTime] does in UTC.
func (e *Expiry) UnmarshalText(text []byte) (err error) {
	*e, err = parseExpiry(string(text), time.UTC)
	return err
}

func parseExpiry(text string, zone *time.Location) (Expiry, error) {
	switch t, err := ParseTime(text, zone); {
	case text == "":
		return 0, nil
	case strings.EqualFold(text, "day"):
		return EndOfDay, nil
	case errors.Is(err, stamp.ErrDayOrMonth), errors.Is(err, stamp.ErrWhichYear):
		return 0, fmt.Errorf("expires: %w; write it as 2027-01-15", err)
	case err != nil:
		return 0, fmt.Errorf("expires is day, or a time such as 2027-01-15T16:00:00+07:00, not %s", codec.Excerpt(text))
	default:
		return ExpiryAt(t)
	}
}
