package packed

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// Stored is the [harness.Market] of a packed row. It knows only what the server gives back.
type Stored struct {
	Run *harness.Run
	// Read returns every key of the [Changes] with its value. It may leave out the rows, unless they are wanted.
	Read func(ctx context.Context, rowsToo bool) (map[string]string, error)
}

// Quotes returns those of the stored states.
func (s Stored) Quotes(ctx context.Context) ([]ticker.Quote, error) {
	symbols, err := s.symbols(ctx, false)
	return quotesOf(symbols), err
}

// Verify also compares the stored candles of every interval with those of a sequential pass.
func (s Stored) Verify(ctx context.Context, pass *live.Pass) ([]live.Mismatch, error) {
	stored, err := s.symbols(ctx, true)
	if err != nil {
		return nil, err
	}
	if wrong := pass.Compare(quotesOf(stored)); len(wrong) > 0 {
		return wrong, nil
	}
	expected := symbols{}
	var t ticker.Tick
	for tick := range s.Run.Tape.First(s.Run.Ticks()) {
		s.Run.Tape.Unpack(&t, tick)
		own := expected.of(t.Symbol)
		if _, err := market.Apply(&own.state, &t, ticker.Arrival{Stored: time.Now()}, own); err != nil {
			return nil, err
		}
	}
	var wrong []live.Mismatch
	for name, own := range expected {
		if !slices.EqualFunc(own.allCandles(), stored.of(name).allCandles(), slices.Equal) {
			wrong = append(wrong, live.Mismatch{Symbol: name, Differences: []live.Difference{{Field: "candle"}}})
		}
	}
	return wrong, nil
}

type symbols map[string]*symbol

func (all symbols) of(name string) *symbol {
	if all[name] == nil {
		all[name] = &symbol{name: name, candles: new([]byte)}
	}
	return all[name]
}

func (s Stored) symbols(ctx context.Context, rowsToo bool) (symbols, error) {
	values, err := s.Read(ctx, rowsToo)
	if err != nil {
		return nil, err
	}
	all := symbols{}
	for key, value := range values {
		name, row, isRow := strings.Cut(key, separator)
		if !isRow {
			if err := all.of(name).state.UnmarshalBinary([]byte(value)); err != nil {
				return nil, err
			}
		} else if value != "" {
			all.of(name).MemoryRows.PutRow(row, []byte(value))
		}
	}
	return all, nil
}

// IsRow reports whether a key of the [Changes] is a row's, and not a state's.
func IsRow(key string) bool { return strings.Contains(key, separator) }

func quotesOf(all symbols) (quotes []ticker.Quote) {
	for name, s := range all {
		quotes = append(quotes, s.state.Quote(name))
	}
	return quotes
}

// allCandles has the error in place of those that cannot be read.
func (s *symbol) allCandles() (lines [][]string) {
	for _, length := range market.Keeps.Lengths() {
		candles, err := s.state.Candles(s.name, ticker.CandleQuery{Length: length}, market.Zone, s.Rows)
		if err != nil {
			lines = append(lines, []string{err.Error()})
		}
		for _, c := range candles {
			lines = append(lines, c.Row())
		}
	}
	return lines
}
