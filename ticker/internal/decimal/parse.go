package decimal

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// Parse reads a number such as "9025", "-37.63", ".5", "5." or
// "3.844E-5", ignoring spaces around it. Digits past the 12th place or the
// 18th significant digit are rounded half away from zero, so float noise like
// "12.509999999999999" becomes 12.51. But a small number keeps 12 significant digits,
// down to the 24th place. More than 18 digits before the point are an error, as are
// NaN, infinities and digit separators.
//
// It allocates only to report an error.
func Parse(s string) (Decimal, error) {
	d, _, err := parse(s, Decimal{}, maxFinePlaces)
	return d, err
}

// ParsePrice is [Parse] for a number that is first multiplied by a
// positive scale, unless that is 0. One that would be rounded to 0 is an error.
func ParsePrice(s string, scale Decimal) (Decimal, error) {
	d, vanished, err := parse(s, scale, maxFinePlaces)
	if vanished {
		err = fmt.Errorf("%s would become 0: a price has at most %d places", codec.Excerpt(s), maxFinePlaces)
	}
	return d, err
}

// ParseSize is [ParsePrice] for a size, which has at most 12 places and may be rounded to 0.
func ParseSize(s string, scale Decimal) (Decimal, error) {
	d, _, err := parse(s, scale, maxPlaces)
	return d, err
}

func parse(s string, scale Decimal, mostPlaces int64) (d Decimal, vanished bool, err error) {
	negative, rest := cutSign(strings.TrimSpace(s))
	n, ok := scanNumber(rest)
	if !ok {
		return Decimal{}, false, fmt.Errorf("%s is not a decimal number", codec.Excerpt(s))
	}
	if scale.coef != 0 {
		n = n.times(scale)
	}
	if d, ok = n.round(mostPlaces); !ok {
		return Decimal{}, false, fmt.Errorf("%s has more than %d digits before the point", codec.Excerpt(s), maxDigits)
	}
	return d.withSign(negative), d.coef == 0 && n.coef != 0, nil
}

// number is coef × 10^exp. It keeps one digit more than a Decimal does, which
// is all that rounding half away from zero looks at.
type number struct {
	coef   uint64
	digits int64 // in coef, not counting leading zeros
	exp    int64
}

// scanNumber reads all of s as unsigned digits with an optional point and
// exponent.
func scanNumber(s string) (n number, ok bool) {
	var afterPoint bool
	for i := range len(s) {
		switch c := s[i]; {
		case '0' <= c && c <= '9':
			ok = true
			if n.digits <= maxDigits {
				n.coef = n.coef*10 + uint64(c-'0')
				if n.coef != 0 {
					n.digits++
				}
			} else {
				n.exp++
			}
			if afterPoint {
				n.exp--
			}
		case c == '.' && !afterPoint:
			afterPoint = true
		case ok && (c == 'e' || c == 'E'):
			exp, ok := scanExponent(s[i+1:])
			n.exp += exp
			return n, ok
		default:
			return n, false
		}
	}
	return n, ok
}

// scanExponent reads all of s as a signed integer. It saturates where no run
// of zeros could bring the number back into range.
func scanExponent(s string) (exp int64, ok bool) {
	const limit = 1 << 56
	negative, s := cutSign(s)
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return 0, false
		}
		exp = min(exp*10+int64(s[i]-'0'), limit)
	}
	if negative {
		exp = -exp
	}
	return exp, s != ""
}

func cutSign(s string) (negative bool, rest string) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	return false, s
}

// times multiplies n by the magnitude of a scale.
func (n number) times(scale Decimal) number {
	hi, lo := bits.Mul64(n.coef, scale.magnitude())
	for n.exp -= int64(scale.places); hi > 0 || lo >= 10*pow10[maxDigits]; n.exp++ {
		lo, _ = bits.Div64(hi%10, lo, 10)
		hi /= 10
	}
	digits, _ := slices.BinarySearch(pow10[:], lo+1)
	return number{lo, int64(digits), n.exp}
}

// round returns the Decimal nearest to n, or false if n is too large.
func (n number) round(mostPlaces int64) (Decimal, bool) {
	places := min(max(maxPlaces, fineDigits-n.digits-n.exp), mostPlaces)
	drop := max(n.digits-maxDigits, -n.exp-places)
	if n.coef == 0 || drop > n.digits {
		return Decimal{}, true
	}
	if drop > 0 {
		n.coef = (n.coef/pow10[drop-1] + 5) / 10
		n.exp += drop
	}
	for n.exp < 0 && n.coef%10 == 0 {
		n.coef /= 10
		n.exp++
	}
	if n.exp < 0 {
		return Decimal{coef: int64(n.coef), places: uint8(-n.exp)}, true
	}
	if n.exp > maxDigits || n.coef >= pow10[maxDigits-n.exp] {
		return Decimal{}, false
	}
	return Decimal{coef: int64(n.coef * pow10[n.exp])}, true
}
