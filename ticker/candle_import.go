package ticker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// An OHLCV is a candle from elsewhere.
type OHLCV struct {
	Start                          time.Time
	Open, High, Low, Close, Volume Decimal
	// VWAP is nil if it is not known.
	VWAP *Decimal
}

// AppendImport checks c, and adds it to what [Market.Import] takes. A daily candle may start at any time of its date, in
// m's zone, or at midnight in UTC. Any other must start when one of m's does.
func (m *Market) AppendImport(dst []byte, l Length, c OHLCV) ([]byte, error) {
	cal, start := m.calendar(), c.Start.Unix()
	if l == dayLong && cal.start(start, l) != start {
		local := c.Start.In(m.Zone)
		if start%secondsPerDay == 0 && (local.Hour() != 0 || local.Minute() != 0) {
			local = c.Start.UTC()
		}
		year, month, day := local.Date()
		start = cal.dayStart(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay - cal.overnight())
	}
	switch {
	case m.Keeps.of(l).Length == 0:
		return dst, fmt.Errorf("candles of %v are not stored; those of %v are", l, m.Keeps.Lengths())
	case cal.start(start, l) != start || l != dayLong && c.Start.Nanosecond() != 0:
		return dst, fmt.Errorf("no candle of %v starts at %s; the one before does at %s",
			l, c.Start.In(m.Zone).Format(time.RFC3339Nano), time.Unix(cal.start(start, l), 0).In(m.Zone).Format(time.RFC3339))
	case higher(c.Open, c.Close).Cmp(c.High) > 0 || lower(c.Open, c.Close).Cmp(c.Low) < 0:
		return dst, fmt.Errorf("the open (%v) and the close (%v) are not between the low (%v) and the high (%v)", c.Open, c.Close, c.Low, c.High)
	case c.Volume.Sign() < 0:
		return dst, errors.New("the volume is negative")
	}
	s := span{start: start, revision: 1, noVWAP: c.VWAP == nil && c.Volume.Sign() > 0}
	s.bar = bar{open: c.Open, high: c.High, low: c.Low, close: c.Close, firstAt: start * 1e9, lastAt: start * 1e9}
	if end := cal.end(start, l); end <= time.Now().Unix() { // or later ticks are to set its close
		s.lastAt = end*1e9 - 1e6
	}
	s.flow.add(&Tick{Price: *cmp.Or(c.VWAP, &Decimal{}), Size: c.Volume})
	return appendSpan(dst, &s, 0), nil
}

// Import stores candles of one length in place of those with the same starts, and leaves the quote, the
// rules and the other lengths alone. It closes none of them, and passes over those that have aged out.
func (m *Market) Import(s *State, l Length, data []byte, to Effects) error {
	read, err := appendDecodedSpans(nil, data, 0)
	if err != nil || len(read) == 0 {
		return fmt.Errorf("decode the candles to import: %w", cmp.Or(err, errTruncated))
	}
	slices.Reverse(read) // so that the last of a start counts
	slices.SortStableFunc(read, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	candles := slices.CompactFunc(read, func(a, b span) bool { return a.start == b.start })
	w := m.writer(s, to)
	if _, covered := slices.BinarySearchFunc(candles, w.calendar.start(w.book.start, l), compareStart); w.bar.ticks > 0 && covered {
		w.closeBar()
	}
	w.withTiers(w.book.start, func(tiers []tier) {
		i := slices.IndexFunc(tiers, func(t tier) bool { return t.length == l })
		w.settle(tiers, w.book.start+1)
		if i < 0 {
			w.fail(fmt.Errorf("candles of %v are not stored", l))
			return
		}
		oldest := tiers[i].floor // which may also be where the minutes of format 1 began
		if k := m.Keeps.of(l); k.Seconds > 0 {
			oldest = min(oldest, w.book.start-k.Seconds)
		} else if k.Count == 0 {
			oldest = startOfTime
		}
		first, _ := slices.BinarySearchFunc(candles, oldest, compareStart)
		w.replace(&tiers[i], candles[first:])
	})
	return w.err
}
