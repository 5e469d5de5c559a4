package packed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/seam"
	"github.com/ticklane/ticklane/ticker"
)

// Store is the [harness.Store] of a packed row. It knows only what the server gives back.
type Store struct {
	Run *harness.Run
	// Read returns every key of the [Changes] with its value. It may leave out the parts, unless they are wanted.
	Read func(ctx context.Context, partsToo bool) (map[string]string, error)
}

// Quotes returns those of the stored states.
func (s Store) Quotes(ctx context.Context) ([]ticker.Quote, error) {
	stored, err := s.load(ctx, false)
	var quotes []ticker.Quote
	for _, symbol := range stored {
		quotes = append(quotes, symbol.Quote())
	}
	return quotes, err
}

// WrongCandles compares the stored candles of every length. Those that cannot be read are wrong.
func (s Store) WrongCandles(ctx context.Context) ([]string, error) {
	stored, err := s.load(ctx, true)
	if err != nil {
		return nil, err
	}
	wanted := symbols{}
	var t ticker.Tick
	for tick := range s.Run.Tape.First(s.Run.Ticks()) {
		s.Run.Tape.Decode(&t, tick)
		if err := wanted.of(t.Symbol).Apply(&t, time.Now()); err != nil {
			return nil, err
		}
	}
	same := func(a, b ticker.Candle) bool { return slices.Equal(a.Row(), b.Row()) }
	var wrong []string
	for name, symbol := range wanted {
		want, errWant := symbol.Candles()
		got, errGot := stored.of(name).Candles()
		if errors.Join(errWant, errGot) != nil || !slices.EqualFunc(got, want, same) {
			wrong = append(wrong, name)
		}
	}
	return wrong, nil
}

func (s Store) load(ctx context.Context, partsToo bool) (symbols, error) {
	values, err := s.Read(ctx, partsToo)
	if err != nil {
		return nil, err
	}
	all := symbols{}
	for key, value := range values {
		name, part, isPart := strings.Cut(key, separator)
		if !isPart {
			if err := all.of(name).LoadState([]byte(value)); err != nil {
				return nil, err
			}
		} else if value != "" {
			all.of(name).LoadPart(part, []byte(value))
		}
	}
	return all, nil
}

type symbols map[string]*seam.Symbol

func (all symbols) of(name string) *seam.Symbol {
	if all[name] == nil {
		all[name] = seam.NewSymbol(name, func([]byte) {})
	}
	return all[name]
}
