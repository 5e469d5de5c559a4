package ticker

import (
	"cmp"
	"slices"
	"time"
)

// begin gives a State its book, with the candles that it has from [State.Apply].
func (w *writer) begin(s *State) {
	lengths := w.market.Keeps.Lengths()
	*w.book = book{
		base: minuteLong, start: startOfTime, pageRow: startOfTime, latest: startOfTime,
		runEnd: startOfTime, tiersEnd: endOfTime, straysDue: endOfTime, alarm: endOfTime,
	}
	tiers := make([]tier, len(lengths))
	for i, l := range lengths {
		tiers[i] = tier{length: l, floor: startOfTime, trimmed: startOfTime, latest: startOfTime}
	}
	for slices.ContainsFunc(lengths, func(l Length) bool { return l%w.base != 0 }) || minuteLong%w.base != 0 {
		w.base--
	}
	w.keepsBase, w.tiers = lengths[0] == w.base, encodeTiers(w.Session, tiers)
	if s.stats.ticks > 0 {
		w.migrate(s)
	}
}

// migrate enters the minutes of a history as if they had just been traded, and tells of none but the open one.
// It drops those that a wrong stamp has put too far into the future.
func (w *writer) migrate(s *State) {
	minutes, floor, err := s.history.spans(s.stats.minute, KeptCandles, w.to.Rows)
	w.fail(err)
	if err != nil {
		return
	}
	w.to.DeleteRows(string(pageRows), string(pageRows+1))
	s.history = history{}
	now := time.Now().Add(clockSkew).Unix()
	if int64(s.stats.minute)*60 > now {
		s.stats.thaw(now, w.calendar)
		limit := now + int64(cmp.Or(w.market.MaxAhead, 24*time.Hour)/time.Second)
		minutes = slices.DeleteFunc(minutes, func(m span) bool { return m.start > limit })
	} else if w.Session != (Session{}) {
		s.stats.day = dayOf(int64(s.stats.minute)*60, w.calendar)
	}
	if len(minutes) == 0 {
		return
	}
	to := w.to
	w.to = silent{to}
	for i, m := range minutes {
		w.advance(m.start)
		*w.bar = m.bar
		if i < len(minutes)-1 { // no late tick is known to be its last
			w.bar.lastAt += 60e9 - 1e6
		}
	}
	w.withTiers(w.book.start, func(tiers []tier) {
		for i := range tiers {
			if t := &tiers[i]; t.length < minuteLong {
				t.floor = w.book.start + 60
			} else if start := w.calendar.start(minutes[0].start, t.length); start < floor { // it lacks its beginning
				w.to.DeleteRow(candleRowName(t.length, start))
			}
			tiers[i].floor = max(tiers[i].floor, floor)
		}
	})
	w.to = to
}

// silent effects tell of no candle.
type silent struct{ rows }

type rows = Rows

func (silent) CloseCandle([]byte) {}
