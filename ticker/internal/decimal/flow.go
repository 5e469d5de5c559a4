package decimal

import (
	"errors"
	"math/big"
	"math/bits"
	"slices"

	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// A Flow is what was traded in some time.
type Flow struct {
	volume   sum // of sizes
	turnover sum // of price × size
}

// MaxFlowSize is the most that [Flow.Append] appends.
const MaxFlowSize = 2 * (2 + sumBytes)

// Add adds a trade, and counts a negative size as none.
func (f *Flow) Add(price, size Decimal) {
	if size.coef <= 0 {
		return
	}
	// Usually price times size fits in a word, and a table has the factor that gives it 24 places.
	over, product := bits.Mul64(uint64(price.coef), uint64(size.coef))
	if over == 0 && price.coef >= 0 && price.places|size.places <= maxPlaces {
		hi, lo := bits.Mul64(uint64(size.coef), pow10[maxPlaces-size.places])
		f.volume.addWords(lo, hi, 0, 0)
		factor := &toTurnover[price.places+size.places]
		w1, w0 := bits.Mul64(product, factor.lo)
		w2, mid := bits.Mul64(product, factor.hi)
		w1, carry := bits.Add64(w1, mid, 0)
		f.turnover.addWords(w0, w1, w2+carry, 0)
		return
	}
	coarse := Coarse(size)
	f.volume.add(coarse)
	f.turnover.addProduct(price, coarse)
}

// toTurnover has 10^(24-i).
var toTurnover = func() (powers [2*maxPlaces + 1]struct{ hi, lo uint64 }) {
	for i := range powers {
		powers[i].hi, powers[i].lo = bits.Mul64(pow10[maxPlaces-i/2], pow10[maxPlaces-(i+1)/2])
	}
	return powers
}()

// Rise returns a - b for sizes, or 0 if that is negative.
func Rise(a, b Decimal) Decimal {
	var d sum
	d.add(b)
	d = d.negated()
	d.add(a)
	if a.Sign() < 0 || d.negative() {
		return Decimal{}
	}
	return fromUnits(d[1], d[0])
}

// Merge adds another Flow.
func (f *Flow) Merge(g *Flow) {
	f.volume.addWords(g.volume[0], g.volume[1], g.volume[2], g.volume[3])
	f.turnover.addWords(g.turnover[0], g.turnover[1], g.turnover[2], g.turnover[3])
}

// Figures returns the exact volume, and the VWAP unless the volume is 0. That has
// 12 places, unless one of these prices has more.
func (f *Flow) Figures(prices ...Decimal) (volume string, vwap *string) {
	switch units := f.volume.bigInt(); {
	case units.Sign() == 0:
	case slices.ContainsFunc(prices, Decimal.fine):
		vwap = new(Nearest(new(big.Rat).SetFrac(f.turnover.bigInt(), units.Mul(units, bigPow10(maxPlaces)))).String())
	default:
		vwap = new(formatUnits(quotient(f.turnover.bigInt(), units), maxPlaces))
	}
	return formatUnits(f.volume.bigInt(), maxPlaces), vwap
}

// Append appends the volume in units of 10^-12 and the turnover in units of 10^-24, each as appendSum describes.
func (f *Flow) Append(dst []byte) []byte { return appendSum(appendSum(dst, f.volume), f.turnover) }

// ReadFlow reads what [Flow.Append] wrote.
func ReadFlow(r *codec.Reader) Flow { return Flow{readSum(r), readSum(r)} }

// Check tells why no trades can have given f.
func (f *Flow) Check() error {
	switch {
	case f.volume.negative():
		return errors.New("volume is negative")
	case f.volume == sum{} && f.turnover != sum{}:
		return errors.New("turnover without volume")
	}
	return nil
}
