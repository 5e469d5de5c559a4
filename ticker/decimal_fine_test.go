package ticker

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestScalingIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, scale := anyDecimals.Draw(t, "number").String(), anyDecimals.Filter(func(d Decimal) bool { return d.Sign() > 0 }).Draw(t, "scale")
		product := new(big.Rat).Mul(exact(text), scale.rat())
		want, wantErr := ParseDecimal(product.FloatString(48))
		got, err := ParsePrice(text, scale)
		if got != want || (err != nil) != (wantErr != nil || want.Sign() != product.Sign()) {
			t.Fatalf("%s × %v = %v, %v, want %v", text, scale, got, err, want)
		}
	})
}

func TestLadderNamesSortByHeight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := anyDecimals.Draw(t, "a"), anyDecimals.Draw(t, "b")
		if got := strings.Compare(aboveLadder.rowName(a, "é"), aboveLadder.rowName(b, "é")); got != a.Cmp(b) {
			t.Fatalf("the names of %v and %v compare as %d", a, b, got)
		}
	})
}

func quoteAfter(t *testing.T, ticks ...Tick) Quote {
	t.Helper()
	s := newSymbol()
	for _, tick := range ticks {
		s.apply(tick, 0)
	}
	s.reload(t)
	return s.Quote("X")
}

func TestAQuoteOfFinePrices(t *testing.T) {
	q := quoteAfter(t, Tick{Price: dec("1.23456e-12"), Size: Int(1000)}, Tick{Price: dec("4e-13"), Size: Int(2000)})
	if got, want := fmt.Sprint(q.Change, " ", *q.VWAP), "-0.00000000000083456 0.000000000000678186666667"; got != want {
		t.Errorf("the change and the VWAP are %s, want %s", got, want)
	}
}

func TestRunningTotals(t *testing.T) {
	total := func(since time.Duration, volume string) Tick {
		return Tick{Time: int64(since), Price: Int(2), Size: dec(volume), SizeIsTotal: true}
	}
	const day = 24 * time.Hour
	for want, ticks := range map[string][]Tick{
		"250.5": {total(0, "100"), total(1, "250.5"), total(2, "250.5"), total(3, "249")},
		"70":    {total(0, "100"), total(day, "40"), total(time.Hour, "900"), total(day+1, "70")},
	} {
		if q := quoteAfter(t, ticks...); q.Volume != want || *q.VWAP != "2" {
			t.Errorf("the volume is %s, want %s", q.Volume, want)
		}
	}
}
