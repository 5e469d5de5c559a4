package ticker

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A CandleQuery chooses candles. The zero value has all those of one minute.
type CandleQuery struct {
	Interval Interval
	// A candle is chosen, whole, if it starts in [Since, Until). A zero time is no bound.
	Since, Until time.Time
	// Length, if it is set, takes the place of Interval.
	Length Length
	// Now, if it is set, lets a candle count as closed that has ended and waits for no tick.
	Now time.Time
}

func (q CandleQuery) has(start time.Time) bool {
	return !start.Before(q.Since) && (q.Until.IsZero() || start.Before(q.Until))
}

// An IntervalError says that a query's interval cannot be made from the candles that are stored.
type IntervalError struct {
	Asked  Length
	Stored []Length
}

func (e IntervalError) Error() string {
	return fmt.Sprintf("candles of %v cannot be made from those that are stored, which are of %v", e.Asked, e.Stored)
}

// Candles returns the chosen candles, oldest first, and none for a time without trades or
// whose beginning has aged out. Those longer than a minute follow the clocks of zone: 1d is a trading day.
// They are made from the longest stored interval that divides theirs.
func (s *State) Candles(symbol string, q CandleQuery, zone *time.Location, scan Scan) ([]Candle, error) {
	length := cmp.Or(q.Length, cmp.Or(q.Interval, Minute).Length())
	if q.Length == 0 && (q.Interval < 0 || q.Interval > Day) {
		return nil, errInterval
	} else if !length.valid() {
		return nil, errLength
	}
	from, err := s.series(length, q, zone, scan)
	if err != nil {
		return nil, err
	}
	var candles []Candle
	for _, whole := range from.rollUp(from.spans, length) {
		if whole.start < from.floor || !q.has(time.Unix(whole.start, 0)) {
			continue
		}
		c, end := whole.candle(symbol, length), from.end(whole.start, length)
		waits := s.history.open.ticks > 0 && whole.start <= from.newest
		c.Closed = end <= from.newest || end <= q.Now.Unix() && !waits
		candles = append(candles, c)
	}
	return candles, nil
}

// A series is the candles of one stored length in order, some perhaps in several spans.
type series struct {
	calendar
	spans []span
	// newest is the start of the latest bar.
	floor, newest int64
}

func (s *State) series(l Length, q CandleQuery, zone *time.Location, scan Scan) (from series, err error) {
	from = series{calendar: calendar{zone: zone}, floor: startOfTime, newest: s.book.start}
	if !s.HasMarket() {
		from.newest = int64(s.stats.minute) * 60
		if l%minuteLong != 0 {
			return from, IntervalError{l, []Length{minuteLong}}
		} else if s.stats.ticks > 0 { // No more bars can have closed since then than there are minutes.
			from.spans, from.floor, err = s.history.spans(s.stats.minute, int64(s.stats.minute)-floorDiv(q.Since.Unix(), 60), scan)
		}
		return from, err
	}
	var tiers []tier
	if from.Session, tiers, err = decodeTiers(s.book.tiers); err != nil {
		return from, err
	}
	unfit := IntervalError{Asked: l}
	for _, t := range slices.Backward(tiers) {
		if l%t.length == 0 && (l < dayLong || t.length == dayLong || from.pause%int32(t.length) == 0) {
			from.floor = t.floor
			from.spans, err = s.spansOf(&t, from.calendar, q, l, scan)
			return from, err
		}
		unfit.Stored = slices.Insert(unfit.Stored, 0, t.length)
	}
	return from, unfit
}

// spansOf reads a tier for candles of some length. Rows that were filed after s was stored are passed over.
func (s *State) spansOf(t *tier, c calendar, q CandleQuery, l Length, scan Scan) (spans []span, err error) {
	b, last := &s.book, t.latest
	if t.length == b.base {
		last = b.latest
	}
	if !q.Until.IsZero() {
		last = min(last, q.Until.Unix()+int64(l)+2*int64(hourLong))
	}
	add := func(data []byte, origin int64) {
		if err == nil {
			spans, err = appendDecodedSpans(spans, data, origin)
		}
	}
	if first := b.rowOf(t.length, max(q.Since.Unix(), t.floor)); first <= last {
		for name, value := range scan(candleRowName(t.length, first), candleRowName(t.length, last+1)) {
			if row := rowOfName(name); (t.length != b.base || row != b.pageRow) && (!t.hasOpen() || row != t.open.start) {
				add(value, row)
			}
		}
	}
	if t.length == b.base {
		add([]byte(b.page), b.pageRow)
	} else if t.hasOpen() {
		spans = append(spans, t.open)
	}

	// What has yet to reach the tier is in bars of the base length.
	filed := len(spans)
	if b.runLength > 0 && t.length != b.base {
		spans = append(spans, b.run)
	}
	add([]byte(b.strays), 0)
	if s.history.open.ticks > 0 {
		spans = append(spans, span{start: b.start, bar: s.history.open})
	}
	pending := slices.DeleteFunc(spans[filed:], func(s span) bool { return !c.counts(s.start, t.length) })
	spans = spans[:filed+len(pending)]
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	if err != nil {
		return nil, fmt.Errorf("decode candles: %w", err)
	}
	return spans, nil
}

// Rewrites counts the changes of a symbol's filed candles. If it is the same after the
// rows were read as before, those belong with s.
func (s *State) Rewrites() uint32 { return s.book.rewrites }
