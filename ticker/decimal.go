package ticker

import (
	"cmp"
	"fmt"
	"math/bits"
	"strconv"
)

const (
	maxDigits = 18 // significant digits of a Decimal
	maxPlaces = 12 // of which after the point
	maxCoef   = 1e18 - 1
)

var pow10 = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Decimal is an exact number of up to 18 significant digits, at most 12 of
// them after the point. Each number has one representation, so == is numeric
// equality. The zero value is 0. In JSON it is a string.
type Decimal struct {
	coef   int64 // the number is coef / 10^places
	places uint8 // 0 unless coef ends in a digit other than 0
}

// Int returns n as a Decimal. It panics if n has more than 18 digits; use
// [ParseDecimal] for numbers that come from outside.
func Int(n int64) Decimal {
	if n < -maxCoef || n > maxCoef {
		panic("ticker.Int: more than 18 digits")
	}
	return Decimal{coef: n}
}

// Sign returns -1, 0 or +1 as d is negative, zero or positive.
func (d Decimal) Sign() int { return cmp.Compare(d.coef, 0) }

// Cmp returns -1, 0 or +1 as d is below, equal to or above e.
func (d Decimal) Cmp(e Decimal) int {
	if d.places == e.places {
		return cmp.Compare(d.coef, e.coef)
	}
	if d.Sign() != e.Sign() {
		return cmp.Compare(d.Sign(), e.Sign())
	}
	dHi, dLo := d.units()
	eHi, eLo := e.units()
	if dHi != eHi {
		return d.Sign() * cmp.Compare(dHi, eHi)
	}
	return d.Sign() * cmp.Compare(dLo, eLo)
}

func higher(d, e Decimal) Decimal {
	if d.Cmp(e) < 0 {
		return e
	}
	return d
}

func lower(d, e Decimal) Decimal {
	if d.Cmp(e) > 0 {
		return e
	}
	return d
}

// units returns the magnitude of d in units of 10^-12, which is below 2^100.
func (d Decimal) units() (hi, lo uint64) {
	return bits.Mul64(d.magnitude(), pow10[maxPlaces-d.places])
}

func (d Decimal) magnitude() uint64 { return uint64(max(d.coef, -d.coef)) }

// check tells why d, read from stored bytes, is not a proper Decimal.
func (d Decimal) check() error {
	switch {
	case d.coef < -maxCoef || d.coef > maxCoef:
		return fmt.Errorf("decimal has more than %d digits", maxDigits)
	case d.places > maxPlaces:
		return fmt.Errorf("decimal has more than %d places", maxPlaces)
	case d.places > 0 && d.coef%10 == 0:
		return fmt.Errorf("decimal with %d places ends in a zero", d.places)
	}
	return nil
}

// String returns d in plain notation, with no exponent and no padding.
func (d Decimal) String() string {
	var buf [24]byte
	return string(d.appendTo(buf[:0]))
}

// AppendText appends what [Decimal.String] returns. It never fails.
func (d Decimal) AppendText(dst []byte) ([]byte, error) { return d.appendTo(dst), nil }

// MarshalText returns what [Decimal.String] returns. It never fails.
func (d Decimal) MarshalText() ([]byte, error) { return d.appendTo(nil), nil }

// UnmarshalText reads text as [ParseDecimal] does. On an error d is unchanged.
func (d *Decimal) UnmarshalText(text []byte) error {
	parsed, err := ParseDecimal(string(text))
	if err != nil {
		return err
	}
	*d = parsed
	return nil
}

func (d Decimal) appendTo(dst []byte) []byte {
	if d.coef < 0 {
		dst = append(dst, '-')
	}
	one := pow10[d.places]
	dst = strconv.AppendUint(dst, d.magnitude()/one, 10)
	if d.places == 0 {
		return dst
	}
	// A leading 1 keeps the fraction's zeros, then makes way for the point.
	point := len(dst)
	dst = strconv.AppendUint(dst, one+d.magnitude()%one, 10)
	dst[point] = '.'
	return dst
}
