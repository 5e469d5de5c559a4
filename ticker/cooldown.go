package ticker

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// A Cooldown is how long a rule rests after it has fired, by the ticks' times. In JSON it is
// a text such as "5m", or a number of seconds.
type Cooldown time.Duration

const maxCooldown = Cooldown(366 * 24 * time.Hour)

var errCooldown = errors.New("cooldown is a duration such as 30s, 5m or 1d, of at most a year")

// String returns a text such as "5m0s", or "" for none.
func (c Cooldown) String() string {
	if c == 0 {
		return ""
	}
	return time.Duration(c).String()
}

// MarshalText returns what String does.
func (c Cooldown) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalJSON reads a text or a number.
func (c *Cooldown) UnmarshalJSON(value []byte) error {
	text := strings.Trim(string(value), `"`)
	if isNull(value) || text == "" {
		return nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := str2duration.ParseDuration(text)
	*c = Cooldown(d)
	if err != nil {
		return errCooldown
	}
	return nil
}
