package ticker

import (
	"fmt"
	"strconv"
	"strings"
)

// ParseDecimal reads a number such as "9025", "-37.63", ".5", "5." or
// "3.844E-5", ignoring spaces around it. Digits past the 12th place or the
// 18th significant digit are rounded half away from zero, so float noise like
// "12.509999999999999" becomes 12.51. More than 18 digits before the point are
// an error, as are NaN, infinities and digit separators.
//
// It allocates only to report an error.
func ParseDecimal(s string) (Decimal, error) {
	negative, rest := cutSign(strings.TrimSpace(s))
	n, ok := scanNumber(rest)
	if !ok {
		return Decimal{}, fmt.Errorf("%s is not a decimal number", excerpt(s))
	}
	d, ok := n.round()
	if !ok {
		return Decimal{}, fmt.Errorf("%s has more than %d digits before the point", excerpt(s), maxDigits)
	}
	if negative {
		d.coef = -d.coef
	}
	return d, nil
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

// round returns the Decimal nearest to n, or false if n is too large.
func (n number) round() (Decimal, bool) {
	drop := max(n.digits-maxDigits, -n.exp-maxPlaces)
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

// excerpt quotes the start of s for an error message.
func excerpt(s string) string {
	const limit = 40
	if len(s) > limit {
		return strconv.Quote(s[:limit]) + "..."
	}
	return strconv.Quote(s)
}
