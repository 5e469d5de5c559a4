package ticker

import (
	"errors"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker/internal/stamp"
)

// ParseTime reads a time in any spelling that a tick's may have without flags. One that names no zone is in the given one.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	var r stamp.Reader
	ns, err := r.Read("", strings.TrimSpace(text))
	t := time.Unix(0, ns).UTC()
	if far, ok := errors.AsType[stamp.RangeError](err); ok {
		t, err = far.Time.UTC(), nil
	}
	if !r.Last().Zoned {
		t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
	}
	return t, err
}
