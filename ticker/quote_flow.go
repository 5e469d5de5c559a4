package ticker

import (
	"math/big"
	"math/bits"
	"slices"
)

// flow is what was traded in some time.
type flow struct {
	volume   sum // of sizes
	turnover sum // of price × size
}

// add counts a negative size as none.
func (f *flow) add(t *Tick) {
	if t.Size.coef <= 0 {
		return
	}
	// Usually price times size fits in a word, and a table has the factor that gives it 24 places.
	size, places := uint64(t.Size.coef), t.Price.places|t.Size.places
	if over, product := bits.Mul64(uint64(t.Price.coef), size); over == 0 && t.Price.coef >= 0 && places <= maxPlaces {
		hi, lo := bits.Mul64(size, pow10[maxPlaces-t.Size.places])
		f.volume.addWords(lo, hi, 0, 0)
		factor := &toTurnover[t.Price.places+t.Size.places]
		w1, w0 := bits.Mul64(product, factor.lo)
		w2, mid := bits.Mul64(product, factor.hi)
		w1, carry := bits.Add64(w1, mid, 0)
		f.turnover.addWords(w0, w1, w2+carry, 0)
		return
	}
	coarse := t.Size.Coarse()
	f.volume.add(coarse)
	f.turnover.addProduct(t.Price, coarse)
}

// toTurnover has 10^(24-i).
var toTurnover = func() (powers [2*maxPlaces + 1]struct{ hi, lo uint64 }) {
	for i := range powers {
		powers[i].hi, powers[i].lo = bits.Mul64(pow10[maxPlaces-i/2], pow10[maxPlaces-(i+1)/2])
	}
	return powers
}()

// difference returns a - b for sizes, or 0 if that is negative.
func difference(a, b Decimal) Decimal {
	var d sum
	d.add(b)
	d = d.negated()
	d.add(a)
	if a.Sign() < 0 || d.negative() {
		return Decimal{}
	}
	return fromUnits(d[1], d[0])
}

func (f *flow) merge(g *flow) {
	f.volume.addWords(g.volume[0], g.volume[1], g.volume[2], g.volume[3])
	f.turnover.addWords(g.turnover[0], g.turnover[1], g.turnover[2], g.turnover[3])
}

// figures returns the exact volume, and the VWAP unless the volume is 0. That has
// 12 places, unless one of these prices has more.
func (f *flow) figures(prices ...Decimal) (volume string, vwap *string) {
	switch units := f.volume.bigInt(); {
	case units.Sign() == 0:
	case slices.ContainsFunc(prices, Decimal.Fine):
		vwap = new(nearest(new(big.Rat).SetFrac(f.turnover.bigInt(), units.Mul(units, bigPow10(maxPlaces)))).String())
	default:
		vwap = new(formatUnits(quotient(f.turnover.bigInt(), units), maxPlaces))
	}
	return formatUnits(f.volume.bigInt(), maxPlaces), vwap
}

func appendFlow(dst []byte, f *flow) []byte { return appendSum(appendSum(dst, f.volume), f.turnover) }

func (r *reader) flow() flow { return flow{r.sum(), r.sum()} }
