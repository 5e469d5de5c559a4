package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
	"github.com/ticklane/ticklane/ticker/internal/stamp"
)

// maxSymbol bounds a symbol and an event ID, in bytes.
const maxSymbol = 1 << 10

// ErrNoPrice is wrapped by the error for an entry or a row without a price.
var ErrNoPrice = errors.New("no price")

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
	if v[partSymbol] != "" && v[partSuffix] != "" {
		v[partSymbol] += "." + v[partSuffix]
	}
	return nil
}

// A decoder reads the values of one source. It remembers what earlier values
// showed about the way that source writes dates and numbers.
type decoder struct {
	times      stamp.Reader
	mark       string // the decimal one, once it is known
	plain      bool   // numbers have a decimal point and no thousands marks
	semicolons bool   // 1.234 may well be a thousand and more
	// stored is when the entry was, if the date is today.
	stored time.Time
}

// A Notation says how a file writes what its text leaves open. The zero value
// takes times without a zone as UTC, and learns the rest from the first value
// that has only one reading.
type Notation struct {
	Zone      *time.Location // of times that name none
	DateOrder string         // "dmy", "mdy" or "ymd"
	Decimal   string         // "point" or "comma"
}

// decode sets t, or leaves it alone and says which of the fields is at fault. It lets a trade's size be negative.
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
	if tick.Price, err = d.price(r, v[partPrice]); err != nil {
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
		if tick.SizeIsTotal && tick.Size.Sign() < 0 {
			return fs[size].refuse(fmt.Errorf("size %.64q is negative", v[size]))
		}
	}
	if tick.HasPrevClose {
		if tick.PrevClose, err = d.price(r, v[partPrevClose]); err != nil {
			return fs[partPrevClose].refuse(err)
		}
	}
	if tick.HasTime {
		if tick.Time, err = d.time(r, v[partDate], v[partTime]); err != nil {
			return fs[partTime].refuse(settleable(err))
		}
	}
	*t = tick
	return nil
}

// price refuses to scale down one that has a fraction, since that is most likely scaled already.
func (d *decoder) price(r *valueRules, text string) (ticker.Decimal, error) {
	if decimal.HasPlaces(r.priceScale) && !isDigits(text) && r.priceScale.Cmp(ticker.Int(1)) < 0 && !r.assumed.has(ScaledFractions) {
		if plain, err := d.number(text, ticker.ParseDecimal); err == nil && (decimal.HasPlaces(plain) || zeroFraction.MatchString(text)) {
			return plain, Doubt(fmt.Sprintf("%.64q has a fraction, so it may be scaled already", text),
				Reading{"--price-scale 1", "if it is"}, Reading{r.assuming(ScaledFractions), "to scale it all the same"})
		}
	}
	return d.number(text, r.price)
}

// zeroFraction leaves out .0, which programs add to whole numbers, and 000, which may be thousands.
var zeroFraction = regexp.MustCompile(`[.,](00|0{4,})$`)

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
			return d.times.ReadBy(r.layout, date, text)
		}
		return d.times.Read(date, text)
	}
	if date != "" || r.date != today {
		return on(cmp.Or(date, r.date))
	}
	// Around midnight the nearest day is not that of the storing.
	day := d.stored.In(cmp.Or(d.times.Zone, time.UTC))
	ns, err := on(day.Format(time.DateOnly))
	if off := time.Unix(0, ns).Sub(day); err == nil && off.Abs() > 22*time.Hour {
		return on(day.Add(-off.Round(24 * time.Hour)).Format(time.DateOnly))
	}
	return ns, err
}

// settleable adds the flag to the error for a time that has two readings.
func settleable(err error) error {
	switch {
	case errors.Is(err, stamp.ErrDayOrMonth):
		return &UnsettledError{Cause: err.Error(), Flag: "--date-order dmy or mdy", Learnable: true}
	case errors.Is(err, stamp.ErrWhichYear):
		return unsettled("--date-order dmy, mdy or ymd", "%v", err)
	case errors.Is(err, stamp.ErrWhichZone):
		return unsettled("--input-tz ZONE", "%v", err)
	}
	return err
}
