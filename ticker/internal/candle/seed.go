package candle

import (
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/rows"
)

// A Minute is the bar of a minute, whose ticks' own times are not known.
type Minute struct {
	Start int64 // Unix seconds
	Bar   Bar
}

// Seed returns a Book that has traded some minutes, which are in order. The last stays open, and the store hears
// of no closed candle. If earlier minutes are missing, the longer candles that would lack them are left out.
func Seed(minutes []Minute, partial bool, c Config, to rows.Store) (Book, error) {
	var b Book
	w := b.writer(c, silent{to})
	for i, m := range minutes {
		w.advance(m.Start)
		b.open = m.Bar
		b.open.firstAt, b.open.lastAt = m.Start*1e9, m.Start*1e9
		if i < len(minutes)-1 { // no late tick is known to be its last
			b.open.lastAt += 60e9 - 1e6
		}
	}
	floor := int64(startOfTime)
	if partial {
		floor = minutes[0].Start
	}
	w.withTiers(b.start, func(tiers []tier) {
		for i := range tiers {
			t := &tiers[i]
			if t.interval < calendar.Minute {
				t.floor = b.start + 60
			} else if start := w.calendar.Start(minutes[0].Start, t.interval); start < floor {
				w.remove(t, start)
			}
			t.floor = max(t.floor, floor)
		}
	})
	return b, w.err
}

// remove deletes a tier's first candle, if that has been filed.
func (w *writer) remove(t *tier, start int64) {
	switch row, spans := w.load(t, start); {
	case len(spans) == 0 || spans[0].start != start:
	case len(spans) > 1:
		w.store(t, row, spans[1:])
	case t.page != "" && row == t.pageRow:
		t.page = ""
	default:
		w.to.DeleteRow(rowName(t.interval, row))
	}
}

// silent tells of no candle.
type silent struct{ rows.Store }

func (silent) CloseCandle([]byte) {}
