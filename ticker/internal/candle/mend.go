package candle

import (
	"slices"
	"sort"

	"github.com/ticklane/ticklane/ticker/internal/calendar"
)

// A mender works out the candles that some imported bars change.
type mender struct {
	*writer
	length calendar.Interval
	bars   []span // in order
}

// mend returns those of the last of some tiers. Each is the bars within it, and what it had for other times.
// A candle is left out if that cannot be told, as when its shorter ones have aged out.
func (m mender) mend(tiers []tier) []span {
	t := &tiers[len(tiers)-1]
	if slices.ContainsFunc(m.bars, func(bar span) bool { return !m.config.Holds(t.interval, m.length, bar.start) }) {
		return nil
	}
	var mended []span
	for _, candle := range rollUp(m.calendar, m.bars, t.interval) {
		if rest, known := m.restOf(tiers, m.stored(t, candle.start, candle.start)); known {
			for i := range rest {
				candle.merge(&rest[i])
			}
			candle.ticks = 0
			mended = append(mended, candle)
		}
	}
	return mended
}

// restOf returns what some candles of the last tier have for other times than the bars'.
func (m mender) restOf(tiers []tier, candles []span) (rest []span, known bool) {
	for _, candle := range candles {
		first, last := calendar.FloorDiv(candle.firstAt, 1e9), calendar.FloorDiv(candle.lastAt, 1e9)
		// One that was imported before its end does not show how far it had come.
		unfinished := candle.ticks == 0 && first == last
		switch {
		case m.covers(first, last):
		case !m.touches(first, last) && !unfinished:
			rest = append(rest, candle)
		default:
			shorter, parts := m.partsOf(tiers, &candle)
			if parts == nil {
				return nil, false
			}
			if parts, known = m.restOf(shorter, parts); !known {
				return nil, false
			}
			rest = append(rest, parts...)
		}
	}
	return rest, true
}

// partsOf returns the longest stored candles that add up to one of the last tier, and the tiers up to theirs.
func (m mender) partsOf(tiers []tier, whole *span) ([]tier, []span) {
	interval := tiers[len(tiers)-1].interval
	for n := len(tiers) - 1; n > 0; n-- {
		parts := m.stored(&tiers[n-1], max(whole.start, tiers[n-1].floor), m.calendar.End(whole.start, interval)-1)
		if sum := rollUp(m.calendar, parts, interval); len(sum) == 1 && sum[0].flow == whole.flow && sum[0].high == whole.high && sum[0].low == whole.low {
			return tiers[:n], parts
		}
	}
	return nil, nil
}

// stored returns a tier's candles from one start to another.
func (m mender) stored(t *tier, from, to int64) (spans []span) {
	for row, value := range m.rowsOf(t, from, to, m.to.Rows) {
		var err error
		spans, err = appendDecodedSpans(spans, value, row)
		m.fail(err)
	}
	if t.hasOpen() {
		spans = upsert(spans, &t.open)
	}
	return slices.DeleteFunc(spans, func(s span) bool { return s.start < from || s.start > to })
}

// from returns the bars that end after a Unix second.
func (m mender) from(second int64) []span {
	i := sort.Search(len(m.bars), func(i int) bool { return m.end(&m.bars[i]) > second })
	return m.bars[i:]
}

func (m mender) end(bar *span) int64 { return barEnd(m.calendar, bar.start, m.length) }

// touches reports whether a bar has one of the seconds from first to last, and covers whether the bars have all.
func (m mender) touches(first, last int64) bool {
	bars := m.from(first)
	return len(bars) > 0 && bars[0].start <= last
}

func (m mender) covers(first, last int64) bool {
	for bars := m.from(first); len(bars) > 0 && bars[0].start <= first && first <= last; bars = bars[1:] {
		first = m.end(&bars[0])
	}
	return first > last
}
