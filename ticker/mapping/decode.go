package mapping

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

// maxSymbol bounds a symbol, in bytes.
const maxSymbol = 1 << 10

// ErrNoPrice is wrapped by the error for an entry or a row without a price.
var ErrNoPrice = errors.New("no price")

// An UnsettledError says that the source cannot be read without being told
// more. Unlike a bad value, it is no reason to skip one row and go on.
type UnsettledError struct {
	Cause string
	Flag  string // what settles it for a file, such as "--date-order dmy or mdy"
}

func (e *UnsettledError) Error() string { return e.Cause }

func unsettled(flag, format string, names ...any) error {
	return &UnsettledError{Cause: fmt.Sprintf(format, names...), Flag: flag}
}

// values are the trimmed texts of a tick's parts; an absent one is empty.
type values [parts]string

// extract fills v through get. It reports false if a condition does not hold.
func (s *Spec) extract(v *values, get func(field) (string, error)) (bool, error) {
	for _, c := range s.where {
		if text, err := get(c.field); err != nil || strings.TrimSpace(text) != c.value {
			return false, err
		}
	}
	for p := range s.fields {
		if name := s.fields[p].name; name == "" || name == none {
			continue
		}
		text, err := get(s.fields[p])
		if err != nil {
			return false, err
		}
		v[p] = strings.TrimSpace(text)
	}
	return true, nil
}

// A decoder reads the values of one source. It remembers what earlier values
// showed about the way that source writes dates and numbers.
type decoder struct {
	Notation
	plain        bool // numbers have a decimal point and no thousands marks
	semicolons   bool // 1.234 may well be a thousand and more
	zoneInHeader bool // the time column's name hints at a zone other than UTC

	// Most rows repeat the date and the minute of the row above.
	dateText string    // the last date read
	midnight time.Time // its value
	minute   int64     // the last wall-clock minute looked up in Zone
	offset   int64     // its offset from UTC
}

// A Notation says how a file writes what its text leaves open. The zero value
// takes times without a zone as UTC, and learns the rest from the first value
// that has only one reading.
type Notation struct {
	Zone      *time.Location // of times that name none
	DateOrder string         // "dmy", "mdy" or "ymd"
	Decimal   string         // "point" or "comma"
}

// decode sets t, or leaves it alone and says which of s's fields is at fault.
func (d *decoder) decode(s *Spec, v *values, t *ticker.Tick) (err error) {
	tick := ticker.Tick{
		Symbol:       v[partSymbol],
		HasTime:      v[partTime] != "" || v[partDate] != "",
		HasPrevClose: v[partPrevClose] != "",
	}
	switch {
	case tick.Symbol == "":
		return s.fields[partSymbol].refuse(errors.New("no symbol"))
	case len(tick.Symbol) > maxSymbol:
		return s.fields[partSymbol].refuse(fmt.Errorf("a symbol of %d bytes is over the limit of %d", len(tick.Symbol), maxSymbol))
	case v[partPrice] == "":
		return s.fields[partPrice].refuse(ErrNoPrice)
	}
	if tick.Price, err = d.number(v[partPrice]); err != nil {
		return s.fields[partPrice].refuse(err)
	}
	if v[partSize] != "" {
		if tick.Size, err = d.number(v[partSize]); err != nil {
			return s.fields[partSize].refuse(err)
		}
		if tick.Size.Sign() < 0 {
			return s.fields[partSize].refuse(fmt.Errorf("size %.64q is negative", v[partSize]))
		}
	}
	if tick.HasPrevClose {
		if tick.PrevClose, err = d.number(v[partPrevClose]); err != nil {
			return s.fields[partPrevClose].refuse(err)
		}
	}
	if tick.HasTime {
		if tick.Time, err = d.instant(v[partDate], v[partTime]); err != nil {
			return s.fields[partTime].refuse(err)
		}
	}
	*t = tick
	return nil
}
