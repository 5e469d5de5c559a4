package packed

import (
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/seam"
	"github.com/ticklane/ticklane/ticker"
)

// A state is stored under its symbol, and a part of a [seam.Symbol] under the symbol, separator and its name.
const separator = "\x00"

// IsPart reports whether a key of the [Changes] is a part's, and not a state's.
func IsPart(key string) bool { return strings.Contains(key, separator) }

// Changes are what a batch of frames has to store.
type Changes struct {
	// Values[i] is the new value of Keys[i], or empty if that is deleted.
	Keys   []string
	Values [][]byte
	// Candles are those that have closed, as pairs of a symbol and a value.
	Candles []byte
}

func (c *Changes) set(key string, value []byte) {
	c.Keys = append(c.Keys, key)
	c.Values = append(c.Values, value)
}

// An Evaluator has the symbols of some partitions in memory. It is for one goroutine.
type Evaluator struct {
	run     *harness.Run
	symbols map[string]*symbol

	// These are since the last commit.
	changed []*symbol
	changes Changes
	ticks   int
	places  []harness.Place
	states  []byte
}

type symbol struct {
	name    string
	changed bool
	seam.Symbol
}

// NewEvaluator returns one that has seen no tick.
func NewEvaluator(r *harness.Run) *Evaluator {
	return &Evaluator{run: r, symbols: map[string]*symbol{}}
}

// Apply evaluates the ticks of a frame.
func (e *Evaluator) Apply(frame []byte) error {
	var t ticker.Tick
	stored, before := time.Now(), len(e.places)
	if e.run.Paced() {
		defer func() { e.run.Reached(slices.Values(e.places[before:])) }()
	}
	return EachPair(frame, func(name, value []byte) error {
		s := e.symbols[string(name)]
		if s == nil {
			s = e.add(string(name))
		}
		if !s.changed {
			s.changed = true
			e.changed = append(e.changed, s)
		}
		if err := t.DecodeValue(value); err != nil {
			return err
		}
		t.Symbol = s.name
		if e.run.Delay > 0 {
			time.Sleep(e.run.Delay)
		}
		e.ticks++
		if e.run.Paced() {
			e.places = append(e.places, harness.Place{Major: uint64(t.Time)})
		}
		return s.Apply(&t, stored)
	})
}

func (e *Evaluator) add(name string) *symbol {
	closed := func(candle []byte) { e.changes.Candles = AppendPair(e.changes.Candles, name, candle) }
	e.symbols[name] = &symbol{name: name, Symbol: *seam.NewSymbol(name, closed)}
	return e.symbols[name]
}

// Commit has store keep what has changed, and then reports the ticks to the run. The changes are valid during the call.
func (e *Evaluator) Commit(store func(*Changes) error) error {
	c := &e.changes
	for _, s := range e.changed {
		start := len(e.states)
		e.states = s.AppendState(e.states)
		c.set(s.name, e.states[start:])
		for name, value := range s.TakeChangedParts() {
			c.set(s.name+separator+name, value)
		}
		s.changed = false
	}
	if err := store(c); err != nil {
		return err
	}
	e.run.Committed(e.ticks, slices.Values(e.places))
	*c = Changes{c.Keys[:0], c.Values[:0], c.Candles[:0]}
	e.changed, e.places, e.states = e.changed[:0], e.places[:0], e.states[:0]
	e.ticks = 0
	return nil
}
