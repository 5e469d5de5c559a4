// Package decimal has the exact numbers of prices and sizes, and sums of them. A Decimal's methods are
// for users, who meet it as ticker.Decimal. What only ticker needs is a function.
package decimal

import (
	"cmp"
	"math/bits"
	"strconv"
)

const (
	maxDigits = 18 // significant digits of a Decimal
	maxPlaces = 12 // of which after the point
	// MaxCoef is the largest whole Decimal.
	MaxCoef = 1e18 - 1
	// A small number has more places, so as to keep fineDigits significant ones.
	fineDigits, maxFinePlaces = 12, 24
)

var pow10 = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Decimal is an exact number of up to 18 significant digits, at most 12 of
// them after the point. One below 0.1 has up to 12 significant digits in up to 24 places.
// Each number has one representation, so == is numeric equality. The zero value is 0. In JSON it is a string.
type Decimal struct {
	coef   int64 // the number is coef / 10^places
	places uint8 // 0 unless coef ends in a digit other than 0
}

// Int returns n as a Decimal. It panics if n has more than 18 digits; use
// [Parse] for numbers that come from outside.
func Int(n int64) Decimal {
	if n < -MaxCoef || n > MaxCoef {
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
	return d.cmpScaled(e)
}

// Less is Cmp for a tick's path: the compiler inlines it.
func Less(d, e Decimal) bool {
	if d.places == e.places {
		return d.coef < e.coef
	}
	return d.cmpScaled(e) < 0
}

func (d Decimal) cmpScaled(e Decimal) int {
	if d.Sign() != e.Sign() {
		return cmp.Compare(d.Sign(), e.Sign())
	}
	dHi, dLo := d.units()
	eHi, eLo := e.units()
	if dHi != eHi {
		return d.Sign() * cmp.Compare(dHi, eHi)
	}
	if dLo != eLo {
		return d.Sign() * cmp.Compare(dLo, eLo)
	}
	return d.Sign() * cmp.Compare(d.rest(), e.rest())
}

// fine reports whether d has more than 12 places.
func (d Decimal) fine() bool { return d.places > maxPlaces }

// Coarse returns d rounded to 12 places, half away from zero.
func Coarse(d Decimal) Decimal {
	if !d.fine() {
		return d
	}
	units := (d.magnitude()/pow10[d.places-maxPlaces-1] + 5) / 10
	return fromUnits(0, units).withSign(d.coef < 0)
}

func (d Decimal) withSign(negative bool) Decimal {
	if negative {
		d.coef = -d.coef
	}
	return d
}

// Times returns d times a sign, which is +1 or -1.
func Times(d Decimal, sign int) Decimal { return Decimal{d.coef * int64(sign), d.places} }

// Max returns the higher of two.
func Max(d, e Decimal) Decimal {
	if d.Cmp(e) < 0 {
		return e
	}
	return d
}

// Min returns the lower of two.
func Min(d, e Decimal) Decimal {
	if d.Cmp(e) > 0 {
		return e
	}
	return d
}

// units returns the magnitude of d in units of 10^-12, which is below 2^100, rounded down.
func (d Decimal) units() (hi, lo uint64) {
	if d.fine() {
		return 0, d.magnitude() / pow10[d.places-maxPlaces]
	}
	return bits.Mul64(d.magnitude(), pow10[maxPlaces-d.places])
}

// rest returns what units leaves out, in units of 10^-24.
func (d Decimal) rest() uint64 {
	if !d.fine() {
		return 0
	}
	return d.magnitude() % pow10[d.places-maxPlaces] * pow10[maxFinePlaces-d.places]
}

// fromUnits is the reverse of units. It drops the digits past the 18th.
func fromUnits(hi, lo uint64) Decimal {
	whole, fraction := bits.Div64(hi, lo, pow10[maxPlaces])
	d := Decimal{coef: int64(whole)}
	for places := uint8(1); fraction > 0 && whole < pow10[maxDigits-1]; places++ {
		unit := pow10[maxPlaces-places]
		whole = whole*10 + fraction/unit
		if fraction >= unit {
			d = Decimal{int64(whole), places}
		}
		fraction %= unit
	}
	return d
}

func (d Decimal) magnitude() uint64 { return uint64(max(d.coef, -d.coef)) }

// String returns d in plain notation, with no exponent and no padding.
func (d Decimal) String() string {
	var buf [32]byte
	return string(d.appendTo(buf[:0]))
}

// AppendText appends what [Decimal.String] returns. It never fails.
func (d Decimal) AppendText(dst []byte) ([]byte, error) { return d.appendTo(dst), nil }

// MarshalText returns what [Decimal.String] returns. It never fails.
func (d Decimal) MarshalText() ([]byte, error) { return d.appendTo(nil), nil }

// UnmarshalText reads text as [Parse] does. On an error d is unchanged.
func (d *Decimal) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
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
	if d.fine() {
		dst = append(dst, "0.000000000000"[:2+d.places-maxPlaces]...)
		start := len(dst)
		dst = strconv.AppendUint(dst, pow10[fineDigits]+d.magnitude(), 10)
		return append(dst[:start], dst[start+1:]...)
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
