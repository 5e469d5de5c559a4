package ticker

import (
	"math/big"
	"slices"
)

// flow is what was traded in some time.
type flow struct {
	volume   sum // of sizes
	turnover sum // of price × size
}

// add counts a negative size as none.
func (f *flow) add(t *Tick) {
	if t.Size.coef > 0 {
		size := t.Size.Coarse()
		f.volume.add(size)
		f.turnover.addProduct(t.Price, size)
	}
}

// difference returns a - b for sizes, or 0 if that is negative.
func difference(a, b Decimal) Decimal {
	var d sum
	d.add(b)
	d = d.negated()
	if d.add(a); a.Sign() < 0 || d.negative() {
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
