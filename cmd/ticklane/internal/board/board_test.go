package board

import (
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

func candle(minute, open, high, low, end int64, volume string) ticker.Candle {
	return ticker.Candle{
		Symbol: "BBCA", Start: time.Unix(minute*60, 0), Interval: ticker.Minute, Volume: volume,
		Open: ticker.Int(open), High: ticker.Int(high), Low: ticker.Int(low), Close: ticker.Int(end),
	}
}

func TestChartShowsTheLatestCandlesThatFit(t *testing.T) {
	candles := []ticker.Candle{
		candle(0, 1, 99, 1, 99, "1"), candle(1, 11, 14, 10, 13, "8"), candle(2, 13, 13, 11, 11, "4"), candle(3, 12, 13, 12, 12, "0"),
	}
	const want = `BBCA  1m  last 12  (3 of 4 candles)
    14 ┤ │
       │ █ ░ │
    12 ┤ █ ░ ┼
       │ █ ░
    10 ┤ │
volume │ █ ▄
         1970-01-01 00:01 to 1970-01-01 00:03
`
	var got strings.Builder
	if err := Chart(&got, Screen{Width: 14, Height: 10}, candles, time.UTC); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}

func TestChartOfOnePrice(t *testing.T) {
	var got strings.Builder
	err := Chart(&got, Screen{Width: 1, Height: 1}, []ticker.Candle{candle(0, 5, 5, 5, 5, "0")}, time.UTC)
	if err != nil || !strings.Contains(got.String(), "\n     5 ┤ ┼\nvolume │\n") {
		t.Errorf("got %v and\n%s", err, &got)
	}
}

func TestLiveBoardFitsItsScreen(t *testing.T) {
	var out strings.Builder
	b := NewLive(&out, time.UTC)
	err := b.Draw(Screen{Width: 45, Height: 4, Colour: true}, []ticker.Quote{
		{Symbol: "FELL\x1b", Change: "-1", Ticks: 2}, {Symbol: "QUIET", Change: "0", Ticks: 1}, {Symbol: "ROSE", Change: "1", Ticks: 3},
	}, BySymbol)
	b.Close()
	lines := strings.Split(out.String(), "\n")
	if err != nil || len(lines) != 4 {
		t.Fatalf("got %q, %v", lines, err)
	}
	for i, want := range []string{enterScreen + home + "SYMBOL", "\x1b[31mFELL\\x1b ", "\x1b[32mROSE ", "The busiest 2 of 3 symbols"} {
		if !strings.HasPrefix(lines[i], want) || strings.Contains(lines[i], "TIME") {
			t.Errorf("line %d is %q, want it short and starting with %q", i, lines[i], want)
		}
	}
	if !strings.HasSuffix(out.String(), leaveScreen) {
		t.Error("the terminal was not given back")
	}
}
