package candle

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/codec"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
	"github.com/ticklane/ticklane/ticker/internal/rows"
)

// StartOfBar returns the Unix second at which a bar from elsewhere starts. A daily one stands for the date that its Start
// has in its own zone, unless that is the calendar's midnight or the start of one of its days.
func (config Config) StartOfBar(length calendar.Interval, start time.Time) int64 {
	cal := config.Calendar
	if length != calendar.Day || cal.Start(start.Unix(), length) == start.Unix() {
		return start.Unix()
	}
	if local := start.In(cal.Zone); local.Hour()+local.Minute()+local.Second() == 0 {
		start = local
	}
	return cal.StartOfDate(start.Date())
}

// Holds reports whether a bar lies within one candle of an interval.
func (config Config) Holds(interval, length calendar.Interval, start int64) bool {
	cal := config.Calendar
	if length == interval {
		return cal.Start(start, interval) == start
	}
	return length < interval && cal.Start(start, interval) == cal.Start(barEnd(cal, start, length)-1, interval)
}

func barEnd(c calendar.Calendar, start int64, length calendar.Interval) int64 {
	if c.Start(start, length) == start {
		return c.Next(start, length)
	}
	return start + int64(length)
}

// AppendImport checks a bar, and adds it to what [Book.Import] takes.
func (config Config) AppendImport(dst []byte, length calendar.Interval, c ticker.OHLCV) ([]byte, error) {
	cal, start := config.Calendar, config.StartOfBar(length, c.Start)
	switch {
	case length != calendar.Day && c.Start.Nanosecond() != 0,
		!slices.ContainsFunc(config.Keeps, func(k ticker.Keep) bool { return config.Holds(k.Interval, length, start) }):
		return dst, fmt.Errorf("a bar of %v that starts at %s does not lie within one candle of any stored interval, which are %v; import shorter bars",
			length, c.Start.In(cal.Zone).Format(time.RFC3339Nano), Intervals(config.Keeps))
	case decimal.Max(c.Open, c.Close).Cmp(c.High) > 0 || decimal.Min(c.Open, c.Close).Cmp(c.Low) < 0:
		return dst, fmt.Errorf("the open (%v) and the close (%v) are not between the low (%v) and the high (%v)",
			c.Open, c.Close, c.Low, c.High)
	case c.Volume.Sign() < 0:
		return dst, errors.New("the volume is negative")
	}
	s := span{start: start, revision: 1, noVWAP: c.VWAP == nil && c.Volume.Sign() > 0}
	s.Bar = Bar{open: c.Open, high: c.High, low: c.Low, close: c.Close, firstAt: start * 1e9, lastAt: start * 1e9}
	end := barEnd(cal, start, length)
	if length == calendar.Day {
		end = cal.End(start, length)
	}
	if end <= time.Now().Unix() { // or later ticks are to set its close
		s.lastAt = end*1e9 - 1e6
	}
	s.flow.Add(*cmp.Or(c.VWAP, &decimal.Decimal{}), c.Volume)
	return appendSpan(dst, &s, 0), nil
}

// Import stores bars of one length in every interval whose candles hold them, in place of what those had for the bars' times.
// It closes no candle, and passes over those that have aged out.
func (b *Book) Import(length calendar.Interval, data []byte, c Config, to Store) error {
	return b.mend(length, data, c, to, nil)
}

// TryImport changes nothing, but tells of each candle that [Book.Import] would leave as it is for the times of some bars.
func (b *Book) TryImport(length calendar.Interval, data []byte, c Config, scan rows.Scan, leftAlone func(interval calendar.Interval, start int64)) error {
	return new(*b).mend(length, data, c, &trial{scan: scan}, leftAlone)
}

// A trial is a Store whose writes go nowhere.
type trial struct {
	rows.Memory
	scan rows.Scan
}

func (t *trial) Rows(from, to string) iter.Seq2[string, []byte] { return t.scan(from, to) }
func (*trial) CloseCandle([]byte)                               {}

func (b *Book) mend(length calendar.Interval, data []byte, c Config, to Store, leftAlone func(calendar.Interval, int64)) error {
	bars, err := appendDecodedSpans(nil, data, 0)
	if err != nil || len(bars) == 0 {
		return fmt.Errorf("decode the candles to import: %w", cmp.Or(err, codec.ErrTruncated))
	}
	slices.Reverse(bars) // so that the last of a start counts
	slices.SortStableFunc(bars, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	w := b.writer(c, to)
	m := mender{writer: &w, length: length, leftAlone: leftAlone, bars: slices.CompactFunc(bars, func(a, b span) bool { return a.start == b.start })}
	if w.open.ticks > 0 && m.touches(w.start, w.start+int64(w.base)-1) {
		w.closeBar()
	}
	w.withTiers(w.start, func(tiers []tier) {
		w.settle(tiers, w.start+1)
		for i := range slices.Backward(tiers) { // each is mended from the shorter ones as they were
			candles := m.mend(tiers[:i+1])
			first, _ := slices.BinarySearchFunc(candles, w.oldestToImport(&tiers[i]), compareStart)
			if leftAlone == nil {
				w.replace(&tiers[i], candles[first:], length)
			}
		}
	})
	return w.err
}

func (w *writer) oldestToImport(t *tier) int64 {
	switch k := w.config.keep(t.interval); { // the floor may also be where a seeded history began
	case k.Seconds > 0:
		return min(t.floor, w.start-k.Seconds)
	case k.Count > 0:
		return t.floor
	}
	return startOfTime
}

// replace stores candles, which are in order, in place of those with the same starts. One that was
// made from shorter bars still closes in its time, if it is open.
func (w *writer) replace(t *tier, candles []span, length calendar.Interval) {
	if len(candles) == 0 {
		return
	}
	t.floor = min(t.floor, candles[0].start)
	for w.rewrites++; len(candles) > 0; {
		if t.hasOpen() && t.open.start == candles[0].start {
			candles[0].revision = t.open.revision
			t.open, t.changed, candles = candles[0], t.changed && length < t.interval, candles[1:]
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
