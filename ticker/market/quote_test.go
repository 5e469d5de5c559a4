package market

import (
	"fmt"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/tickertest"
)

func quoteAfter(t *testing.T, ticks ...ticker.Tick) ticker.Quote {
	t.Helper()
	s := newSymbol()
	for _, tick := range ticks {
		s.apply(tick, 0)
	}
	s.reload(t)
	return s.Quote.Quote("X")
}

func TestAQuoteOfFinePrices(t *testing.T) {
	q := quoteAfter(t, ticker.Tick{Price: tickertest.Dec("1.23456e-12"), Size: ticker.Int(1000)}, ticker.Tick{Price: tickertest.Dec("4e-13"), Size: ticker.Int(2000)})
	if got, want := fmt.Sprint(q.Change, " ", *q.VWAP), "-0.00000000000083456 0.000000000000678186666667"; got != want {
		t.Errorf("the change and the VWAP are %s, want %s", got, want)
	}
}

func TestRunningTotals(t *testing.T) {
	total := func(since time.Duration, volume string) ticker.Tick {
		return ticker.Tick{Time: int64(since), Price: ticker.Int(2), Size: tickertest.Dec(volume), SizeIsTotal: true}
	}
	const day = 24 * time.Hour
	for want, ticks := range map[string][]ticker.Tick{
		"250.5": {total(0, "100"), total(1, "250.5"), total(2, "250.5"), total(3, "249")},
		"70":    {total(0, "100"), total(day, "40"), total(time.Hour, "900"), total(day+1, "70")},
	} {
		if q := quoteAfter(t, ticks...); q.Volume != want || *q.VWAP != "2" {
			t.Errorf("the volume is %s, want %s", q.Volume, want)
		}
	}
}
