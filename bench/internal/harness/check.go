package harness

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/ticklane/ticklane/bench/internal/seam"
	"github.com/ticklane/ticklane/ticker"
)

// A Verdict compares a run's results with one sequential pass over its ticks.
type Verdict struct {
	// Symbols had at least one tick.
	Symbols int `json:"symbols"`
	// OutOfOrder ticks were handled after a later one of their symbol.
	OutOfOrder int `json:"out_of_order"`
	// Wrong symbols have another result, such as the last price or the upticks.
	Wrong int `json:"wrong_symbols"`
	// miscounted symbols have had a tick lost, repeated or changed.
	miscounted int
}

// refusal says why a run with this verdict does not count, if it does not.
func (v Verdict) refusal(ordered bool) error {
	switch {
	case v.miscounted > 0:
		return fmt.Errorf("%w: %d of %d symbols had ticks lost, repeated or changed", ErrWrong, v.miscounted, v.Symbols)
	case ordered && v.OutOfOrder+v.Wrong > 0:
		return fmt.Errorf("%w: it promises order, but has %d ticks out of order and %d wrong symbols",
			ErrWrong, v.OutOfOrder, v.Wrong)
	}
	return nil
}

// A tally is what the counting handler knows of one symbol.
type tally struct {
	mu sync.Mutex
	// Any order gives the same ticks and sum, but not the same last and upticks.
	ticks, sum    uint64
	last, upticks uint32
	newest        int64
	outOfOrder    int
}

func (t *tally) add(tick Raw) {
	const odd = 0x9e3779b97f4a7c15
	at, price := tick.time(), tick.price()
	hash := (uint64(at)*odd + uint64(price)<<32 + uint64(tick.size())) * odd
	t.ticks++
	t.sum += hash ^ hash>>32
	if price > t.last {
		t.upticks++
	}
	if at < t.newest {
		t.outOfOrder++
	}
	t.last, t.newest = price, max(t.newest, at)
}

func checkTallies(tallies []tally, ticks iter.Seq[Raw]) (v Verdict) {
	wanted := make([]tally, len(tallies))
	for tick := range ticks {
		wanted[tick.symbol()].add(tick)
	}
	for i := range tallies {
		got, want := &tallies[i], &wanted[i]
		got.mu.Lock()
		v.Symbols += min(1, int(want.ticks))
		v.OutOfOrder += got.outOfOrder
		if got.ticks != want.ticks || got.sum != want.sum {
			v.miscounted++
		} else if got.last != want.last || got.upticks != want.upticks {
			v.Wrong++
		}
		got.mu.Unlock()
	}
	return v
}

// A Store is what an evaluator has committed.
type Store interface {
	Quotes(context.Context) ([]ticker.Quote, error)
	// WrongCandles returns the symbols whose candles are not those of a sequential pass over the run's ticks.
	WrongCandles(context.Context) ([]string, error)
}

// candlesUpTo is the longest run whose candles are checked too. That takes far
// longer than making them.
const candlesUpTo = 25_000

func checkStore(ctx context.Context, store Store, tape *Tape, ticks int) (v Verdict, err error) {
	quotes, err := store.Quotes(ctx)
	if err != nil {
		return v, err
	}
	var wrongCandles []string
	if ticks <= candlesUpTo {
		wrongCandles, err = store.WrongCandles(ctx)
		if err != nil {
			return v, err
		}
	}
	wanted := wantedQuotes(tape, ticks)
	v.Symbols = len(wanted)
	for _, got := range quotes {
		want, published := wanted[got.Symbol]
		delete(wanted, got.Symbol)
		v.OutOfOrder += int(got.OutOfOrder)
		want.OutOfOrder = got.OutOfOrder // it has a count of its own
		switch {
		case !published || got.Ticks != want.Ticks:
			v.miscounted++
		case !slices.Equal(got.Row(), want.Row()) || slices.Contains(wrongCandles, got.Symbol):
			v.Wrong++
		}
	}
	v.miscounted += len(wanted) // these have no quote
	return v, nil
}

// wantedQuotes divides the symbols among the cores, since a pass takes about half as long as the run.
func wantedQuotes(tape *Tape, ticks int) map[string]ticker.Quote {
	cores := uint32(runtime.GOMAXPROCS(0))
	passes := make([]*seam.Pass, cores)
	var passing sync.WaitGroup
	for core := range cores {
		passing.Go(func() {
			passes[core] = passOver(tape, ticks, func(symbol uint32) bool { return symbol%cores == core })
		})
	}
	passing.Wait()
	wanted := map[string]ticker.Quote{}
	for _, pass := range passes {
		for _, q := range pass.Quotes() {
			wanted[q.Symbol] = q
		}
	}
	return wanted
}

// Pass returns a sequential pass over the run's ticks.
func (r *Run) Pass() *seam.Pass {
	return passOver(r.Tape, r.Ticks(), func(uint32) bool { return true })
}

// passOver applies the ticks of the chosen symbols.
func passOver(tape *Tape, ticks int, chosen func(symbol uint32) bool) *seam.Pass {
	pass := seam.NewPass()
	var t ticker.Tick
	for tick := range tape.First(ticks) {
		if chosen(tick.symbol()) {
			tape.Decode(&t, tick)
			pass.Add(t)
		}
	}
	return pass
}
