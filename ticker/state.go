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
	book    Book
	history history
}

// Apply takes the symbol's next tick, as [Book.Apply] does, and adds it to its
// candle. It allocates only when it files some candles as a row.
func (s *State) Apply(t *Tick, seq Seq, zone *time.Location, rows Rows) {
	openMinute := s.book.minute
	s.book.Apply(t, seq, zone)
	if s.book.minute != openMinute && s.book.ticks > 1 {
		s.history.closeBar(openMinute, s.book.minute, rows)
	}
	if minuteOf(t.Time) == s.book.minute {
		s.history.open.add(t)
	}
}

// Ticks returns how many ticks were applied.
func (s *State) Ticks() uint64 { return s.book.ticks }

// Quote returns the symbol's quote, as [Book.Quote] does.
func (s *State) Quote(symbol string) Quote { return s.book.Quote(symbol) }

// AppendBinary appends the stored form of s. It never fails.
func (s *State) AppendBinary(dst []byte) ([]byte, error) {
	dst, _ = s.book.AppendBinary(dst)
	dst = appendBar(dst, &s.history.open)
	dst = binary.AppendUvarint(dst, uint64(s.history.filed))
	return appendPage(dst, &s.history.page), nil
}

// MarshalBinary returns what [State.AppendBinary] appends. It never fails.
func (s *State) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary replaces s with what [State.AppendBinary] wrote. On an error
// s is unchanged.
func (s *State) UnmarshalBinary(data []byte) error {
	r := reader{buf: data}
	in := State{r.book(), history{r.bar(), r.uvarint32(), r.page()}}
	if err := r.finish(); err != nil {
		return fmt.Errorf("decode state: %w", err)
	}
	*s = in
	return nil
}
