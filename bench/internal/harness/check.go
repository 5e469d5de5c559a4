package harness

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// A Verdict compares a run's results with one sequential pass over its ticks.
type Verdict struct {
	// Symbols had at least one tick.
	Symbols int
	// OutOfOrder ticks were handled after a later one of their symbol.
	OutOfOrder int
	// Wrong symbols have another result, such as the last price or the upticks.
	Wrong int
	// miscounted symbols have had a tick lost, repeated or changed.
	miscounted int
}

// refusal says why a run with this verdict does not count, if it does not.
func (v Verdict) refusal(ordered bool) error {
	switch {
	case v.miscounted > 0:
		return fmt.Errorf("%w: %d of %d symbols had ticks lost, repeated or changed", ErrWrong, v.miscounted, v.Symbols)
	case ordered && v.OutOfOrder+v.Wrong > 0:
		return fmt.Errorf("%w: it promises order, but has %d ticks out of order and %d wrong symbols", ErrWrong, v.OutOfOrder, v.Wrong)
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

func (t *tally) add(tick Packed) {
	const odd = 0x9e3779b97f4a7c15
	at, price := tick.time(), tick.price()
	hash := (uint64(at)*odd + uint64(price)<<32 + uint64(tick.size())) * odd
	t.ticks, t.sum = t.ticks+1, t.sum+(hash^hash>>32)
	if price > t.last {
		t.upticks++
	}
	if at < t.newest {
		t.outOfOrder++
	}
	t.last, t.newest = price, max(t.newest, at)
}

func checkTallies(tallies []tally, ticks iter.Seq[Packed]) (v Verdict) {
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

// A Market is what an evaluator has committed.
type Market interface {
	Quotes(context.Context) ([]ticker.Quote, error)
	// Verify compares the candles as well as the quotes.
	Verify(context.Context, *live.Pass) ([]live.Mismatch, error)
}

// candlesUpTo is the longest run whose candles are checked too. That takes far
// longer than making them.
const candlesUpTo = 25_000

func checkMarket(ctx context.Context, market Market, tape *Tape, ticks int) (v Verdict, err error) {
	quotes, err := market.Quotes(ctx)
	if err != nil {
		return v, err
	}
	for _, q := range quotes {
		v.OutOfOrder += int(q.OutOfOrder)
	}
	var mismatches []live.Mismatch
	if ticks > candlesUpTo {
		v.Symbols, mismatches = compareQuotes(quotes, tape, ticks)
	} else {
		pass := passOver(tape, ticks, 0, 1)
		v.Symbols = pass.Symbols()
		if mismatches, err = market.Verify(ctx, pass); err != nil {
			return v, err
		}
	}
	isResult := func(d live.Difference) bool { return d.Field != "out_of_order" }
	for _, m := range mismatches {
		if m.Has("ticks") {
			v.miscounted++
		} else if slices.ContainsFunc(m.Differences, isResult) {
			v.Wrong++
		}
	}
	return v, nil
}

// compareQuotes divides the symbols among the cores, since a pass takes about half as long as the run.
func compareQuotes(quotes []ticker.Quote, tape *Tape, ticks int) (symbols int, wrong []live.Mismatch) {
	passes := make([]*live.Pass, runtime.GOMAXPROCS(0))
	parts := uint32(len(passes))
	var passing sync.WaitGroup
	for part := range parts {
		passing.Go(func() { passes[part] = passOver(tape, ticks, part, parts) })
	}
	passing.Wait()
	for part := range parts {
		own := slices.DeleteFunc(slices.Clone(quotes), func(q ticker.Quote) bool { return tape.numbers[q.Symbol]%parts != part })
		symbols, wrong = symbols+passes[part].Symbols(), append(wrong, passes[part].Compare(own)...)
	}
	return symbols, wrong
}

// passOver applies the ticks of one part of the symbols.
func passOver(tape *Tape, ticks int, part, parts uint32) *live.Pass {
	pass := live.NewPass(time.UTC)
	var t ticker.Tick
	for tick := range tape.First(ticks) {
		if tick.symbol()%parts == part {
			tape.Unpack(&t, tick)
			pass.Add(t)
		}
	}
	return pass
}
