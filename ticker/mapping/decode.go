package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// maxSymbol bounds a symbol and an event ID, in bytes.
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

// A getter returns a field's text in the present entry or row.
type getter func(*field) (string, error)

func (fs *fields) extract(v *values, get getter) error {
	for p := range fs {
		if f := &fs[p]; f.given() {
			text, err := get(f)
			if err != nil {
				return err
			}
			v[p] = strings.TrimSpace(text)
		}
	}
	return nil
}

// A decoder reads the values of one source. It remembers what earlier values
// showed about the way that source writes dates and numbers.
type decoder struct {
	Notation
	plain        bool // numbers have a decimal point and no thousands marks
	semicolons   bool // 1.234 may well be a thousand and more
	zoneInHeader bool // the time column's name hints at a zone other than UTC
	// stored is when the entry was, if the date is today.
	stored time.Time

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

// decode sets t, or leaves it alone and says which of the fields is at fault.
func (d *decoder) decode(r *valueRules, fs *fields, v *values, t *ticker.Tick) (err error) {
	tick := ticker.Tick{
		Symbol:       r.folded(v[partSymbol]),
		EventID:      v[partEventID],
		HasTime:      v[partTime] != "" || v[partDate] != "",
		HasPrevClose: v[partPrevClose] != "",
		SizeIsTotal:  v[partSize] == "" && v[partTotal] != "",
	}
	switch {
	case tick.Symbol == "":
		return fs[partSymbol].refuse(errors.New("no symbol"))
	case len(tick.Symbol) > maxSymbol:
		return fs[partSymbol].refuse(fmt.Errorf("a symbol of %d bytes is over the limit of %d", len(tick.Symbol), maxSymbol))
	case len(tick.EventID) > maxSymbol:
		return fs[partEventID].refuse(fmt.Errorf("an ID of %d bytes is over the limit of %d", len(tick.EventID), maxSymbol))
	case v[partPrice] == "":
		return fs[partPrice].refuse(ErrNoPrice)
	}
	if tick.Price, err = d.number(v[partPrice], r.price); err != nil {
		return fs[partPrice].refuse(err)
	}
	size := partSize
	if tick.SizeIsTotal {
		size = partTotal
	}
	if v[size] != "" {
		if tick.Size, err = d.number(v[size], r.size); err != nil {
			return fs[size].refuse(err)
		}
		if tick.Size.Sign() < 0 {
			return fs[size].refuse(fmt.Errorf("size %.64q is negative", v[size]))
		}
	}
	if tick.HasPrevClose {
		if tick.PrevClose, err = d.number(v[partPrevClose], r.price); err != nil {
			return fs[partPrevClose].refuse(err)
		}
	}
	if tick.HasTime {
		if tick.Time, err = d.time(r, v[partDate], v[partTime]); err != nil {
			return fs[partTime].refuse(err)
		}
	}
	*t = tick
	return nil
}

func (r *valueRules) price(text string) (ticker.Decimal, error) {
	return decimal.ParsePrice(text, r.priceScale)
}
func (r *valueRules) size(text string) (ticker.Decimal, error) {
	return decimal.ParseSize(text, r.sizeScale)
}

func (r *valueRules) folded(symbol string) string {
	switch r.symbolCase {
	case upper:
		return strings.ToUpper(symbol)
	case lower:
		return strings.ToLower(symbol)
	}
	return symbol
}

// time reads a tick's, with the help of --date and --time-format.
func (d *decoder) time(r *valueRules, date, text string) (int64, error) {
	on := func(date string) (int64, error) {
		if r.layout != nil {
			return d.byLayout(r.layout, date, text)
		}
		return d.instant(date, text)
	}
	if date != "" || r.date != today {
		return on(cmp.Or(date, r.date))
	}
	// Around midnight the nearest day is not that of the storing.
	day := d.stored.In(cmp.Or(d.Zone, time.UTC))
	ns, err := on(day.Format(time.DateOnly))
	if off := time.Unix(0, ns).Sub(day); err == nil && off.Abs() > 22*time.Hour {
		return on(day.Add(-off.Round(24 * time.Hour)).Format(time.DateOnly))
	}
	return ns, err
}
