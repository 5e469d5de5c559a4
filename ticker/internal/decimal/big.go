package decimal

import (
	"math/big"
	"strings"
)

// pctPlaces is where a percentage is rounded.
const pctPlaces = 4

// Change returns d less base, exactly, and that in percent of the base's absolute value, unless the base is 0.
func Change(d, base Decimal) (change string, percent *string) {
	places := int(max(d.places, base.places))
	from, by := base.scaled(places), d.scaled(places)
	by.Sub(by, from)
	change = formatUnits(by, places)
	if from.Sign() == 0 {
		return change, nil
	}
	by.Mul(by, bigPow10(2+pctPlaces))
	return change, new(formatUnits(quotient(by, from.Abs(from)), pctPlaces))
}

// Rat returns d as a fraction.
func Rat(d Decimal) *big.Rat {
	r := big.NewRat(d.coef, int64(pow10[min(d.places, maxPlaces)]))
	if d.fine() {
		r.Quo(r, big.NewRat(int64(pow10[d.places-maxPlaces]), 1))
	}
	return r
}

// scaled returns d in units of 10^-places, which must be whole.
func (d Decimal) scaled(places int) *big.Int {
	n := big.NewInt(d.coef)
	return n.Mul(n, bigPow10(places-int(d.places)))
}

func bigPow10(n int) *big.Int {
	p := new(big.Int).SetUint64(pow10[min(n, maxPlaces)])
	if n > maxPlaces {
		p.Mul(p, bigPow10(n-maxPlaces))
	}
	return p
}

// quotient returns n/d for a positive d, rounded half away from zero.
func quotient(n, d *big.Int) *big.Int {
	q, rest := new(big.Int).QuoRem(n, d, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(d) >= 0 {
		q.Add(q, big.NewInt(int64(n.Sign())))
	}
	return q
}

// formatUnits spells n × 10^-places like a Decimal.
func formatUnits(n *big.Int, places int) string {
	digits, negative := strings.CutPrefix(n.String(), "-")
	digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
	text, fraction := digits[:len(digits)-places], strings.TrimRight(digits[len(digits)-places:], "0")
	if fraction != "" {
		text += "." + fraction
	}
	if negative {
		return "-" + text
	}
	return text
}

// Nearest rounds r to a Decimal.
func Nearest(r *big.Rat) Decimal {
	d, err := Parse(r.FloatString(2 * maxFinePlaces))
	if err != nil {
		return Decimal{coef: MaxCoef * int64(r.Sign())}
	}
	return d
}
