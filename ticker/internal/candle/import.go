package candle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/codec"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// AppendImport checks c, and adds it to what [Book.Import] takes. A daily candle may start at any time of its date, in
// the calendar's zone, or at midnight in UTC. Any other must start when one of the calendar's does.
func (config Config) AppendImport(dst []byte, interval calendar.Interval, c ticker.OHLCV) ([]byte, error) {
	cal, start := config.Calendar, c.Start.Unix()
	if interval == calendar.Day && cal.Start(start, interval) != start {
		local := c.Start.In(cal.Zone)
		if start%int64(calendar.Day) == 0 && (local.Hour() != 0 || local.Minute() != 0) {
			local = c.Start.UTC()
		}
		start = cal.StartOfDate(local.Date())
	}
	switch {
	case config.keep(interval).Interval == 0:
		return dst, fmt.Errorf("candles of %v are not stored; those of %v are", interval, Intervals(config.Keeps))
	case cal.Start(start, interval) != start || interval != calendar.Day && c.Start.Nanosecond() != 0:
		return dst, fmt.Errorf("no candle of %v starts at %s; the one before does at %s",
			interval, c.Start.In(cal.Zone).Format(time.RFC3339Nano), time.Unix(cal.Start(start, interval), 0).In(cal.Zone).Format(time.RFC3339))
	case decimal.Max(c.Open, c.Close).Cmp(c.High) > 0 || decimal.Min(c.Open, c.Close).Cmp(c.Low) < 0:
		return dst, fmt.Errorf("the open (%v) and the close (%v) are not between the low (%v) and the high (%v)",
			c.Open, c.Close, c.Low, c.High)
	case c.Volume.Sign() < 0:
		return dst, errors.New("the volume is negative")
	}
	s := span{start: start, revision: 1, noVWAP: c.VWAP == nil && c.Volume.Sign() > 0}
	s.Bar = Bar{open: c.Open, high: c.High, low: c.Low, close: c.Close, firstAt: start * 1e9, lastAt: start * 1e9}
	if end := cal.End(start, interval); end <= time.Now().Unix() { // or later ticks are to set its close
		s.lastAt = end*1e9 - 1e6
	}
	s.flow.Add(*cmp.Or(c.VWAP, &decimal.Decimal{}), c.Volume)
	return appendSpan(dst, &s, 0), nil
}

// Import stores candles of one interval in place of those with the same starts, and leaves the
// other intervals alone. It closes none of them, and passes over those that have aged out.
func (b *Book) Import(interval calendar.Interval, data []byte, c Config, to Store) error {
	read, err := appendDecodedSpans(nil, data, 0)
	if err != nil || len(read) == 0 {
		return fmt.Errorf("decode the candles to import: %w", cmp.Or(err, codec.ErrTruncated))
	}
	slices.Reverse(read) // so that the last of a start counts
	slices.SortStableFunc(read, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	candles := slices.CompactFunc(read, func(a, b span) bool { return a.start == b.start })
	w := b.writer(c, to)
	_, covered := slices.BinarySearchFunc(candles, w.calendar.Start(w.start, interval), compareStart)
	if w.open.ticks > 0 && covered {
		w.closeBar()
	}
	w.withTiers(w.start, func(tiers []tier) {
		i := slices.IndexFunc(tiers, func(t tier) bool { return t.interval == interval })
		w.settle(tiers, w.start+1)
		if i < 0 {
			w.fail(fmt.Errorf("candles of %v are not stored", interval))
			return
		}
		oldest := tiers[i].floor // which may also be where a seeded history began
		if k := c.keep(interval); k.Seconds > 0 {
			oldest = min(oldest, w.start-k.Seconds)
		} else if k.Count == 0 {
			oldest = startOfTime
		}
		first, _ := slices.BinarySearchFunc(candles, oldest, compareStart)
		w.replace(&tiers[i], candles[first:])
	})
	return w.err
}

// replace stores candles, which are in order, in place of those with the same starts.
func (w *writer) replace(t *tier, candles []span) {
	if len(candles) == 0 {
		return
	}
	t.floor = min(t.floor, candles[0].start)
	for w.rewrites++; len(candles) > 0; {
		if t.hasOpen() && t.open.start == candles[0].start {
			candles[0].revision = t.open.revision
			t.open, t.changed, candles = candles[0], false, candles[1:]
			continue
		}
		section := w.sectionOf(t.interval, candles[0].start)
		row, spans := w.load(t, candles[0].start)
		for ; len(candles) > 0 && w.sectionOf(t.interval, candles[0].start) == section; candles = candles[1:] {
			// A later revision is to be a higher one than any before.
			if i, found := slices.BinarySearchFunc(spans, candles[0].start, compareStart); found {
				candles[0].revision = max(candles[0].revision, spans[i].revision)
			}
			spans = upsert(spans, &candles[0])
		}
		w.store(t, row, spans)
	}
}
