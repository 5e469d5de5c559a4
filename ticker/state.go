package ticker

import (
	"encoding/binary"
	"fmt"
	"time"
)

// State is all that is known of one symbol, but for its [Rows]. The zero value
// has seen nothing. It holds nothing that changes behind a pointer, so assignment makes a full copy and
// == compares two.
type State struct {
	stats   stats
	history history
	watch   watch
	book    book
}

// Apply makes t the symbol's last tick, whatever its time or seq, adds it to its
// candle unless it is late, and returns the alerts that it fires. It uses t.Time even if t.HasTime
// is false, and counts a negative size as none. If the tick was an entry of a
// plain stream, entry is its ID there, and else zero: see [State.AddRule].
// These are the rules of format 1; see [Market.Apply] for late ticks, sessions and long histories.
//
// A trading day is a calendar date in zone, which must not be nil and must be
// the same for all of a symbol's ticks. A tick of a later day opens that day,
// and the last price becomes the previous close. A tick of an earlier day
// counts in the present one. A PrevClose from the feed always replaces the
// state's own. A tick that has the day's total trades what that has risen by, unless it is late.
//
// It reads rows only when the price comes to a rule's level, and else allocates
// only to file a dozen candles as a row or to begin a day of Moves rules. After
// an error, s and what was written to rows must be discarded.
func (s *State) Apply(t *Tick, seq, entry Seq, zone *time.Location, rows Rows) ([]Alert, error) {
	if s.HasMarket() {
		session, _, _ := decodeTiers(s.book.tiers) // what is wrong with them shows when they are needed
		m := Market{Zone: zone, Session: session, Late: ApplyLate}
		return m.Apply(s, t, Arrival{seq, entry, time.Now()}, silent{rows})
	}
	c, openMinute := calendar{zone: zone}, s.stats.minute
	if t.SizeIsTotal {
		trade := *t
		trade.Size, t = s.stats.traded(t, c), &trade
	}
	if minute := minuteOf(t.Time); s.stats.ticks == 0 || minute >= openMinute {
		if s.stats.ticks > 0 && minute > openMinute {
			s.history.closeBar(openMinute, minute, rows)
		}
		s.history.open.add(t)
	}
	return s.quote(t, &Arrival{Seq: seq, Entry: entry}, c, ApplyLate, rows)
}

// quote gives a tick to the stats and the rules.
func (s *State) quote(t *Tick, at *Arrival, c calendar, rule LateRule, rows Rows) ([]Alert, error) {
	st, w := &s.stats, &s.watch
	var was previous
	last := st.last
	if w.load.rules > 0 {
		was = previous{last, st.base(), st.day.date, w.heading}
	}
	isLast := st.apply(t, at.Seq, c, rule)
	if st.ticks == 1 {
		last, was.last = st.last, st.last
	}
	if st.last != last {
		w.heading = int8(st.last.Cmp(last))
	}
	if w.load.rules == 0 {
		return nil, nil
	}
	w.catchUp(&was, st, at.Entry)
	if !isLast || w.quiet(st.last) {
		return nil, nil
	}
	f := firing{watch: w, stats: st, was: was, symbol: t.Symbol, entry: at.Entry, now: at.Stored, rows: rows}
	if f.now.IsZero() {
		f.now = time.Unix(0, t.Time)
	}
	return f.run()
}

// Ticks returns how many ticks were applied.
func (s *State) Ticks() uint64 { return s.stats.ticks }

// Quote returns the symbol's quote. Without ticks, its time is the zero time and
// its figures are 0 or nil.
func (s *State) Quote(symbol string) Quote { return s.stats.quote(symbol) }

// AppendBinary appends the stored form of s. It never fails.
func (s *State) AppendBinary(dst []byte) ([]byte, error) {
	dst = appendBar(appendStats(dst, &s.stats), &s.history.open)
	dst = binary.AppendUvarint(dst, uint64(s.history.filed))
	dst = appendWatch(appendPage(dst, &s.history.page), &s.watch)
	if s.HasMarket() {
		dst = appendBook(dst, &s.book, &s.history.open)
	}
	return dst, nil
}

// MarshalBinary returns what [State.AppendBinary] appends. It never fails.
func (s *State) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary replaces s with what [State.AppendBinary] wrote. On an error
// s is unchanged.
func (s *State) UnmarshalBinary(data []byte) error {
	r := reader{buf: data}
	in := State{r.stats(), history{r.bar(), r.uvarint32(), r.page()}, r.watch(), book{}}
	if r.more() {
		in.book = r.book(&in.history.open)
	}
	if err := r.finish(); err != nil {
		return fmt.Errorf("decode state: %w", err)
	}
	*s = in
	return nil
}
