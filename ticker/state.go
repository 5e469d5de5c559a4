package ticker

import (
	"encoding/binary"
	"fmt"
	"time"
)

// State is all that is known of one symbol, but for its [Rows]. The zero value
// has seen nothing. It holds no pointers, so assignment makes a full copy and
// == compares two.
type State struct {
	book    book
	history history
	watch   watch
}

// Apply makes t the symbol's last tick, whatever its time or seq, adds it to its
// candle, and returns the alerts that it fires. It uses t.Time even if t.HasTime
// is false, and counts a negative size as none. If the tick was an entry of a
// plain stream, entry is its ID there, and else zero: see [State.AddRule].
//
// A trading day is a calendar date in zone, which must not be nil and must be
// the same for all of a symbol's ticks. A tick of a later day opens that day,
// and the last price becomes the previous close. A tick of an earlier day
// counts in the present one. A PrevClose from the feed always replaces the
// state's own.
//
// It reads rows only when the price comes to a rule's level, and else allocates
// only to file a dozen candles as a row or to begin a day of Moves rules. After
// an error, s and what was written to rows must be discarded.
func (s *State) Apply(t *Tick, seq, entry Seq, zone *time.Location, rows Rows) ([]Alert, error) {
	b, w := &s.book, &s.watch
	var was previous
	last, openMinute := b.last, b.minute
	if w.load.rules > 0 {
		was = previous{last, b.base(), b.day.date, w.heading}
	}
	b.apply(t, seq, zone)
	if b.ticks == 1 {
		last, was.last, openMinute = b.last, b.last, b.minute
	}

	if b.minute != openMinute {
		s.history.closeBar(openMinute, b.minute, rows)
	}
	if minuteOf(t.Time) == b.minute {
		s.history.open.add(t)
	}

	if b.last != last {
		w.heading = int8(b.last.Cmp(last))
	}
	if w.load.rules == 0 {
		return nil, nil
	}
	if w.catchUp(&was, b, entry); w.quiet(b.last) {
		return nil, nil
	}
	f := firing{watch: w, book: b, was: was, symbol: t.Symbol, entry: entry, rows: rows}
	return f.run()
}

// Ticks returns how many ticks were applied.
func (s *State) Ticks() uint64 { return s.book.ticks }

// Quote returns the symbol's quote. Without ticks, its time is the zero time and
// its figures are 0 or nil.
func (s *State) Quote(symbol string) Quote { return s.book.quote(symbol) }

// AppendBinary appends the stored form of s. It never fails.
func (s *State) AppendBinary(dst []byte) ([]byte, error) {
	dst = appendBar(appendBook(dst, &s.book), &s.history.open)
	dst = binary.AppendUvarint(dst, uint64(s.history.filed))
	return appendWatch(appendPage(dst, &s.history.page), &s.watch), nil
}

// MarshalBinary returns what [State.AppendBinary] appends. It never fails.
func (s *State) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary replaces s with what [State.AppendBinary] wrote. On an error
// s is unchanged.
func (s *State) UnmarshalBinary(data []byte) error {
	r := reader{buf: data}
	in := State{r.book(), history{r.bar(), r.uvarint32(), r.page()}, r.watch()}
	if err := r.finish(); err != nil {
		return fmt.Errorf("decode state: %w", err)
	}
	*s = in
	return nil
}
