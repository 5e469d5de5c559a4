package live

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/markcheno/go-talib"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/ticker"
)

// The oracle is a port of TA-Lib, on candles that the test makes of the file itself.
func TestIndicatorsAgreeWithTALib(t *testing.T) {
	var ticks []ticker.Tick
	eachTick(t, vendorFile(t, "finam_sber_ticks.csv"), "", func(tick *ticker.Tick) { ticks = append(ticks, *tick) })
	c := floatCandles(t, ticks)
	fast, slow := talib.Ema(c.close, 12), talib.Ema(c.close, 26)
	series := map[string][]float64{
		"close": c.close, "volume": c.volume, "sma(20)": talib.Sma(c.close, 20), "sma(20, volume)": talib.Sma(c.volume, 20), "rsi(14)": talib.Rsi(c.close, 14),
		"ema(12)": fast, "ema(26)": slow, "highest(30)": talib.Max(c.high, 30), "lowest(30)": talib.Min(c.low, 30),
	}
	above := func(a, b float64) bool { return a-b > 1e-9 }
	oracles := map[ticker.When]struct {
		needs int
		holds func(i int) bool
	}{
		`close > sma(20) && volume > 3 * sma(20, "volume")`: {20, func(i int) bool {
			return above(c.close[i], series["sma(20)"][i]) && above(c.volume[i], 3*series["sma(20, volume)"][i])
		}},
		"rsi(14) < 45":                    {15, func(i int) bool { return above(45, series["rsi(14)"][i]) }},
		"crosses_above(ema(12), ema(26))": {27, func(i int) bool { return above(fast[i], slow[i]) && !above(fast[i-1], slow[i-1]) }},
		"crosses_below(ema(12), ema(26))": {27, func(i int) bool { return above(slow[i], fast[i]) && !above(slow[i-1], fast[i-1]) }},
		"close > highest(30)[1] || close < lowest(30)[1]": {31, func(i int) bool {
			return c.close[i] > series["highest(30)"][i-1] || c.close[i] < series["lowest(30)"][i-1]
		}},
	}

	topic, want := newTopic(t, redistest.Addr(t)), map[ticker.When][]int{}
	for when, oracle := range oracles {
		put(t, topic, group, ticker.Rule{Symbol: "SBER", When: when, Interval: ticker.Minute})
		for i := oracle.needs - 1; i < len(c.close); i++ {
			if oracle.holds(i) && (i < oracle.needs || !oracle.holds(i-1)) {
				want[when] = append(want[when], i)
			}
		}
	}
	// A pause of the publisher must not close a candle, so a tick of the next day closes the last.
	publish(t, NewPublisher(topic), append(ticks, trade("SBER", ticks[0].Time/1e9+86400, 150))...)
	patient := Config{Time: TimeRules{CloseAfter: new(time.Hour)}}
	background(t, func(ctx context.Context) error { return Evaluate(ctx, topic, group, patient) })
	redistest.Eventually(t, "all ticks are handled", func() bool { return handled(t, topic) > len(ticks) })

	got := map[ticker.When][]int{}
	for _, a := range fired(t, topic, group) {
		i := slices.Index(c.start, a.CandleStart.Unix())
		got[a.When] = append(got[a.When], i)
		for name, text := range a.Values {
			name, before := strings.CutSuffix(name, "[1]")
			theirs := series[name][i]
			if before {
				theirs = series[name][i-1]
			}
			if math.Abs(float(t, text)/theirs-1) > 1e-9 {
				t.Errorf("%s at %v is %s, and by TA-Lib %v", name, a.CandleStart, text, theirs)
			}
		}
	}
	if len(want) != len(oracles) || !reflect.DeepEqual(got, want) {
		t.Errorf("fired on the candles\n%v, want\n%v", got, want)
	}
	t.Logf("%d candles: %v", len(c.close), got)
}

func float(t testing.TB, text string) float64 {
	x, err := strconv.ParseFloat(text, 64)
	must(t, err)
	return x
}

type minutes struct {
	start                    []int64
	high, low, close, volume []float64
}

func floatCandles(t testing.TB, ticks []ticker.Tick) (c minutes) {
	for _, tick := range ticks {
		start, price := tick.Time/60e9*60, float(t, tick.Price.String())
		if len(c.start) == 0 || c.start[len(c.start)-1] != start {
			c = minutes{append(c.start, start), append(c.high, price), append(c.low, price), append(c.close, price), append(c.volume, 0)}
		}
		i := len(c.start) - 1
		c.high[i], c.low[i], c.close[i] = max(c.high[i], price), min(c.low[i], price), price
		c.volume[i] += float(t, tick.Size.String())
	}
	return c
}
