package ticker_test

import (
	"fmt"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

func ExampleState() {
	var state ticker.State
	var rows ticker.MemoryRows
	for i, price := range []int64{9000, 9050, 9025} {
		tick := ticker.Tick{Price: ticker.Int(price), Size: ticker.Int(100)}
		if _, err := state.Apply(&tick, ticker.Seq{Minor: uint64(i)}, ticker.Seq{}, time.UTC, &rows); err != nil {
			panic(err)
		}
	}
	q := state.Quote("BBCA")
	fmt.Printf("%s %s (%s %%), high %s, vwap %s\n", q.Symbol, q.Last, *q.ChangePct, q.High, *q.VWAP)
	// Output: BBCA 9025 (0.2778 %), high 9050, vwap 9025
}
