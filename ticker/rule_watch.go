package ticker

import (
	"encoding/binary"
	"math/big"
)

// A watch is what a State knows of its rules: enough to tell, without reading
// a row, that a tick fires none. Its bounds may be too near, never too far.
type watch struct {
	load RuleLoad
	// heading is the sign of the last change of price, even without rules.
	heading int8
	// sweep is when a rule next expires or a firing is forgotten, at the earliest.
	sweep Expiry

	// next is the height, on each ladder, below which no rule can fire.
	next [ladders]Decimal
	// until, if set, says that next passes over rules that are newer than the
	// ticks at hand. It then holds only for the plain entries up to this one.
	until Seq

	// leastMove is what next[movesLadder] starts a day with, and calm has the
	// prices, exclusive, that are less than next[movesLadder] from the base.
	leastMove Decimal
	calm      struct{ low, high Decimal }
}

func (w *watch) add(rule *Rule, st *stats) error {
	if err := w.load.Add(rule); err != nil {
		return err
	}
	if w.load.rules == 1 {
		w.next, w.leastMove = [ladders]Decimal{top, top, top, top, top}, top
		w.rebase(st)
	}
	for _, l := range laddersOf[rule.When] {
		height := l.height(rule.Level())
		if rule.When == Crosses && st.ticks == 0 {
			height = bottom // the first tick will show on which side the price is
		} else if rule.When == Crosses && height.Cmp(l.height(st.last)) < 0 {
			continue
		}
		w.next[l] = lower(w.next[l], height)
	}
	if rule.When == Moves {
		w.leastMove = lower(w.leastMove, *rule.Percent)
		w.rebase(st)
	}
	return nil
}

func (w *watch) restIfEmpty() {
	if w.load.rules == 0 {
		*w = watch{heading: w.heading, sweep: w.sweep}
	}
}

// rebase works out calm. Rounding to a Decimal cannot put a price on the wrong side of it.
// Unless the base is fine it is then narrowed to 12 places, so that format 1 can hold it.
func (w *watch) rebase(st *stats) {
	w.calm.low, w.calm.high = bottom, top
	if w.next[movesLadder] == top || st.base().Sign() == 0 {
		return
	}
	base, move := st.base().rat(), w.next[movesLadder].rat()
	move.Mul(move, base).Abs(move).Quo(move, big.NewRat(100, 1))
	w.calm.low, w.calm.high = nearest(new(big.Rat).Sub(base, move)), nearest(base.Add(base, move))
	if !st.base().Fine() {
		w.calm.low, w.calm.high = coarseToward(w.calm.low, +1), coarseToward(w.calm.high, -1)
	}
}

// coarseToward rounds d to 12 places, up for +1 and down for -1.
func coarseToward(d Decimal, heading int) Decimal {
	if !d.Fine() {
		return d
	}
	_, units := d.units()
	if d.Sign() == heading {
		units++
	}
	return fromUnits(0, units).withSign(d.Sign() < 0)
}

// nearest rounds r to a Decimal.
func nearest(r *big.Rat) Decimal {
	d, err := ParseDecimal(r.FloatString(2 * maxFinePlaces))
	if err != nil {
		return Decimal{coef: maxCoef * int64(r.Sign())}
	}
	return d
}

// catchUp makes the bounds hold for a tick that has just changed the stats.
func (w *watch) catchUp(was *previous, st *stats, entry Seq) {
	stale := w.until != Seq{} && !entry.upTo(w.until)
	if stale {
		w.next, w.until = [ladders]Decimal{bottom, bottom, bottom, bottom}, Seq{}
	}
	if stale || st.ticks == 1 || st.day.date != was.date {
		w.next[movesLadder] = w.leastMove
	} else if st.base() == was.base {
		return
	}
	w.rebase(st)
}

// upTo reports whether s is a plain entry, and no later than last.
func (s Seq) upTo(last Seq) bool { return s != Seq{} && !last.before(s) }

// quiet reports whether a price is within all the bounds.
func (w *watch) quiet(price Decimal) bool {
	return !w.reaches(aboveLadder, price) && !w.reaches(belowLadder, price) && !w.crosses(price) && !w.stirs(price)
}

func (w *watch) reaches(l ladder, price Decimal) bool { return l.height(price).Cmp(w.next[l]) >= 0 }

func (w *watch) crosses(price Decimal) bool {
	return price.Cmp(w.next[crossUpLadder]) > 0 || crossDownLadder.height(price).Cmp(w.next[crossDownLadder]) > 0
}

func (w *watch) stirs(price Decimal) bool {
	return price.Cmp(w.calm.low) <= 0 || price.Cmp(w.calm.high) >= 0
}

// bounds returns the decimals of w, in their stored order.
func (w *watch) bounds() [ladders + 3]*Decimal {
	return [...]*Decimal{&w.next[0], &w.next[1], &w.next[2], &w.next[3], &w.next[4], &w.leastMove, &w.calm.low, &w.calm.high}
}

// hasSweep is added to a stored heading that a sweep's time follows.
const hasSweep = 4

// appendWatch appends the heading and the number of rules, and the rest only if there are any.
func appendWatch(dst []byte, w *watch) []byte {
	if w.sweep == 0 {
		dst = append(dst, byte(w.heading))
	} else {
		dst = binary.AppendVarint(append(dst, byte(w.heading+hasSweep)), int64(w.sweep))
	}
	dst = binary.AppendUvarint(dst, uint64(w.load.rules))
	if w.load.rules == 0 {
		return dst
	}
	dst = appendSeq(binary.AppendUvarint(dst, uint64(w.load.bytes)), w.until)
	for _, bound := range w.bounds() {
		dst = appendDecimal(dst, *bound, true)
	}
	return dst
}

func (r *reader) watch() (w watch) {
	w.heading = int8(r.byte())
	if w.heading > 1 {
		w.heading, w.sweep = w.heading-hasSweep, Expiry(r.varint())
		if w.sweep == 0 || w.heading < -1 || w.heading > 1 {
			r.fail(errVarint)
		}
	}
	w.load.rules = r.uvarint32()
	if w.load.rules == 0 {
		return w
	}
	w.load.bytes, w.until = r.uvarint32(), r.seq()
	for _, bound := range w.bounds() {
		*bound = r.decimal(r.varint(), true)
	}
	return w
}
