package market

import (
	"math"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// reached returns the latest Unix nanosecond of the symbol's ticks, or of its candles if it has only imported ones.
func (p *step) reached() int64 {
	if p.Quote.Ticks == 0 {
		if start, found := p.Candles.Latest(); found {
			return start * 1e9
		}
	}
	return p.Quote.Reached()
}

// makeSplits makes those that hold at a tick's Unix nanosecond, or by the clock.
func (p *step) makeSplits(reached int64, now time.Time) {
	all, err := splitsOf(p.symbol, p.to)
	p.fail(err)
	for i := range all {
		x := &all[i]
		if due := x.due(p.days.calendar); !x.Made && (due <= reached || x.byClock && due <= now.UnixNano()) {
			p.make(x, now)
		}
	}
	p.fail(p.noteSplits(p.symbol, p.to))
}

// make first closes the candles that end before a split, so that they are tested and sent as they have traded.
func (p *step) make(x *Split, now time.Time) {
	from := x.from(p.days.calendar)
	p.testThrough(calendar.FloorDiv(from, 1e9), now)
	p.fail(p.Candles.CloseThrough(calendar.FloorDiv(from, 1e9), p.config(), p.to))
	p.adjustAll(x, decimal.FactorOf(x.Ratio))
	x.Made, x.Ticks, x.since = true, p.Quote.Ticks, from
	x.put(p.to)
	p.to.TellSplit(x.Value())
}

// adjustAll adjusts what the symbol has from before a split.
func (p *step) adjustAll(x *Split, f decimal.Factor) {
	before := x.from(p.days.calendar)
	// It is recent if the symbol has not got past its day. After a pause in trading, the previous close can be an old one for longer.
	untouched := p.reached() < before
	recent := untouched || p.Quote.Ticks > 0 && p.Quote.Date() <= p.days.calendar.DateOfChange(before/1e9)
	if untouched && x.atOnce {
		before = math.MaxInt64
	}
	p.Quote.Split(f, before, recent || p.lastDayStartsBefore(before))
	p.fail(p.Candles.Split(f, before, p.config(), p.to))
	p.Quote.MendDay(p.Candles.DayAcross(p.Quote.Day.Date, before, p.config(), p.to.Rows))
	p.fail(p.Rules.Split(p.symbol, f, before, recent, p.to))
	p.Rules.Rebase(&p.Quote)
	p.Rules.Restudy(p.to)
}

// lastDayStartsBefore reports whether the daily candle before the quote's day starts before a Unix nanosecond.
func (p *step) lastDayStartsBefore(at int64) bool {
	day, err := p.Candles.DayBefore(p.Quote.Date(), p.config(), p.to.Rows)
	p.fail(err)
	return day != nil && day.Start.UnixNano() < at
}

// adjust gives a tick that has come after some splits, but is from before them, its new price and size.
func (p *step) adjust(t *ticker.Tick) {
	all, err := splitsOf(p.symbol, p.to)
	p.fail(err)
	for _, x := range all {
		if x.Made && t.Time < x.oldBefore(p.days.calendar) {
			f := decimal.FactorOf(x.Ratio)
			f.Prices(&t.Price, &t.PrevClose)
			f.Size(&t.Size)
		}
	}
}
