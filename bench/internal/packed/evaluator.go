package packed

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/ticker"
)

// market has the rules of a new group of ticklane's.
var market = ticker.Market{Zone: time.UTC, MaxAhead: 24 * time.Hour, CloseAfter: 2 * time.Second, Keeps: ticker.DefaultKeeps()}

// A state is stored under its symbol, and a row under the symbol, separator and its name.
const separator = "\x00"

// Changes are what a batch of frames has to store.
type Changes struct {
	// Values[i] is the new value of Keys[i], or empty if that is deleted.
	Keys   []string
	Values [][]byte
	// Candles are those that have closed, as pairs of a symbol and a value.
	Candles []byte
}

// An Evaluator has the symbols of some partitions in memory. It is for one goroutine.
type Evaluator struct {
	run     *harness.Run
	symbols map[string]*symbol

	// These are since the last commit.
	changed []*symbol
	changes Changes
	ticks   int
	places  []ticker.Seq
	states  []byte
}

// A symbol is its own [ticker.Effects].
type symbol struct {
	name    string
	changed bool
	state   ticker.State
	ticker.MemoryRows
	changedRows []string
	candles     *[]byte
}

// NewEvaluator returns one that has seen no tick.
func NewEvaluator(r *harness.Run) *Evaluator {
	return &Evaluator{run: r, symbols: map[string]*symbol{}}
}

// Apply evaluates the ticks of a frame.
func (e *Evaluator) Apply(frame []byte) error {
	var t ticker.Tick
	at := ticker.Arrival{Stored: time.Now()}
	return EachPair(frame, func(name, value []byte) error {
		s := e.symbols[string(name)]
		if s == nil {
			s = &symbol{name: string(name), candles: &e.changes.Candles}
			e.symbols[s.name] = s
		}
		if !s.changed {
			s.changed, e.changed = true, append(e.changed, s)
		}
		if err := t.DecodeValue(value); err != nil {
			return err
		}
		if e.run.Delay > 0 {
			time.Sleep(e.run.Delay)
		}
		t.Symbol, at.Seq = s.name, ticker.Seq{Major: uint64(t.Time)}
		if e.ticks++; e.run.Paced() {
			e.places = append(e.places, at.Seq)
		}
		_, err := market.Apply(&s.state, &t, at, s)
		return err
	})
}

// Commit has store keep what has changed, and then reports the ticks to the run. The changes are valid during the call.
func (e *Evaluator) Commit(store func(*Changes) error) error {
	c := &e.changes
	for _, s := range e.changed {
		start := len(e.states)
		e.states, _ = s.state.AppendBinary(e.states) // it never fails
		c.Keys, c.Values = append(c.Keys, s.name), append(c.Values, e.states[start:])
		slices.Sort(s.changedRows)
		for _, name := range slices.Compact(s.changedRows) {
			value, _ := s.Row(name)
			c.Keys, c.Values = append(c.Keys, s.name+separator+name), append(c.Values, value)
		}
		s.changed, s.changedRows = false, s.changedRows[:0]
	}
	if err := store(c); err != nil {
		return err
	}
	e.run.Committed(e.ticks, slices.Values(e.places))
	*c = Changes{c.Keys[:0], c.Values[:0], c.Candles[:0]}
	e.changed, e.ticks, e.places, e.states = e.changed[:0], 0, e.places[:0], e.states[:0]
	return nil
}

func (s *symbol) CloseCandle(value []byte) { *s.candles = AppendPair(*s.candles, s.name, value) }

func (s *symbol) PutRow(name string, value []byte) {
	s.changedRows = append(s.changedRows, name)
	s.MemoryRows.PutRow(name, value)
}

func (s *symbol) DeleteRow(name string) { s.DeleteRows(name, name+"\x00") }

func (s *symbol) DeleteRows(from, to string) {
	for name := range s.Rows(from, to) {
		s.changedRows = append(s.changedRows, name)
	}
	s.MemoryRows.DeleteRows(from, to)
}
