package ticker

import (
	"math/big"
	"time"
)

// previous is what rules need to know of the time before a tick.
type previous struct {
	last, base Decimal
	date       int32
	heading    int8
}

// A firing climbs the ladders for one tick, which the stats have taken.
type firing struct {
	*watch
	stats  *stats
	was    previous
	symbol string
	entry  Seq
	// now is when the tick was stored.
	now  time.Time
	rows Rows

	alerts []Alert
	err    error
}

// run reads only the ladders whose bound the price has come to.
func (f *firing) run() ([]Alert, error) {
	price := f.stats.last
	for _, l := range [...]ladder{aboveLadder, belowLadder} {
		if f.reaches(l, price) {
			f.reach(l)
		}
	}
	if f.crosses(price) {
		f.cross(crossUpLadder)
		f.cross(crossDownLadder)
	}
	if f.stirs(price) {
		f.move()
	}
	f.restIfEmpty()
	return f.alerts, f.err
}

// fire reports false for a rule that has expired, or rests.
func (f *firing) fire(r *rung) bool {
	if r.Expires.Passed(f.now) || r.restFrom != 0 && time.Duration(f.stats.time-r.restFrom).Abs() < time.Duration(r.Cooldown) {
		return false
	}
	if r.Cooldown != 0 {
		r.restFrom = f.stats.time
	}
	f.alerts = append(f.alerts, alertOf(&r.Rule, f.stats.last, f.stats.time))
	a := &f.alerts[len(f.alerts)-1]
	if f.stats.ticks > 1 {
		a.PriceBefore = new(f.was.last)
	}
	if ledger, ok := f.rows.(Ledger); ok {
		ledger.Stamp(a)
		if r.Owner != "" || r.firesOnce() {
			f.remember(r, a, ledger)
		}
	}
	return true
}

// A step deals with a rule at some height, or reports that the tick stops short of it.
type step func(r *rung, height Decimal) (taken bool)

// climb takes the rules from a height on, and makes the first that is not taken
// the ladder's bound. It tells skipped of each rule that is newer than the tick.
func (f *firing) climb(l ladder, from Decimal, take step, skipped func()) {
	f.next[l] = top
	for _, value := range f.rows.Rows(l.rowName(from, ""), l.end()) {
		r, err := decodeRung(f.symbol, value)
		if err != nil {
			f.err = err
			return
		}
		if f.entry.upTo(r.after) {
			if f.until == (Seq{}) || r.after.before(f.until) {
				f.until = r.after
			}
			skipped()
		} else if height := l.height(r.Level()); !take(&r, height) {
			f.next[l] = height
			return
		}
	}
}

// reach fires and deletes the Above or Below rules up to the price.
func (f *firing) reach(l ladder) {
	var first, last string // the rows of a run of fired rules
	endRun := func() {
		if first != "" {
			f.rows.DeleteRows(first, last+"\x00")
		}
		first = ""
	}
	f.climb(l, f.next[l], func(r *rung, height Decimal) bool {
		if height.Cmp(l.height(f.stats.last)) > 0 {
			return false
		}
		f.fire(r)
		f.unlist(&r.Rule, f.rows)
		last = r.rowName(l)
		if first == "" {
			first = last
		}
		return true
	}, endRun)
	endRun()
}

// cross fires the Crosses rules between the last price and this one, if the
// tick climbs l, and finds the next that it would pass going that way.
func (f *firing) cross(l ladder) {
	from, to := l.height(f.was.last), l.height(f.stats.last)
	f.climb(l, lower(from, to), func(r *rung, height Decimal) bool {
		switch side := height.Cmp(to); {
		case side > 0:
			return false
		case side == 0: // a price that fell onto a level is still above it
			return int(f.heading) == -l.heading()
		case height != from || int(f.was.heading) == l.heading():
			if f.fire(r) && (r.Owner != "" || r.Cooldown != 0) {
				r.put(f.rows.PutRow)
			}
		}
		return true
	}, func() {})
}

// move fires the Moves rules up to the day's change that have not fired today.
func (f *firing) move() {
	base := f.stats.base().rat()
	if base.Sign() == 0 {
		return
	}
	percent := f.stats.last.rat()
	percent.Sub(percent, base).Quo(percent, base).Abs(percent).Mul(percent, big.NewRat(100, 1))
	f.climb(movesLadder, f.next[movesLadder], func(r *rung, height Decimal) bool {
		if height.rat().Cmp(percent) > 0 {
			return false
		}
		if today := f.stats.day.date; r.firedOn != today {
			f.fire(r)
			r.firedOn = today
			r.put(f.rows.PutRow)
		}
		return true
	}, func() {})
	f.rebase(f.stats)
}
