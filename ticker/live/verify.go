package live

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// Verify is [Pass.Compare] for a group's quotes, and for its candles of each stored interval
// too. Imported candles are passed over. Of a symbol's wrong candles the first is listed, as the field "candle".
// The candles of a symbol that has a tick without a time are not compared.
func (p *Pass) Verify(ctx context.Context, topic *shard.Topic, group string) ([]Mismatch, error) {
	var quotes []ticker.Quote
	wrong := map[string][]Difference{}
	err := shard.States(ctx, topic, group, func(symbol string, state *ticker.State) error {
		if state.Ticks() == 0 {
			return nil
		}
		quotes = append(quotes, state.Quote(symbol))
		own := p.symbols[symbol]
		if own == nil || own.untimed {
			return nil
		}
		for _, length := range p.lengths() {
			q := ticker.CandleQuery{Length: length}
			actual, err := committed{topic, group, symbol}.candles(ctx, state, q, p.zone)
			if err != nil {
				return err
			}
			expected, err := own.Candles(symbol, q, p.zone, own.rows.Rows)
			if p.market != nil && len(expected) > 0 { // How many more than it must a group keeps depends on its timers.
				k := p.market.Keeps[slices.Index(p.lengths(), length)]
				aged := func(c ticker.Candle) bool {
					return k.Seconds > 0 && c.Start.Unix() < expected[len(expected)-1].Start.Unix()+int64(length)-k.Seconds
				}
				actual = slices.DeleteFunc(actual, aged)
				expected = slices.DeleteFunc(slices.Clone(expected), aged)
			}
			if d, found := firstWrongCandle(expected, actual); found || err != nil {
				wrong[symbol] = []Difference{d}
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, m := range p.Compare(quotes) {
		wrong[m.Symbol] = append(m.Differences, wrong[m.Symbol]...)
	}
	var mismatches []Mismatch
	for _, symbol := range slices.Sorted(maps.Keys(wrong)) {
		mismatches = append(mismatches, Mismatch{symbol, wrong[symbol]})
	}
	return mismatches, nil
}

func (p *Pass) lengths() []ticker.Length {
	if p.market == nil {
		return []ticker.Length{ticker.Minute.Length()}
	}
	return p.market.Keeps.Lengths()
}

func firstWrongCandle(expected, actual []ticker.Candle) (Difference, bool) {
	imported := map[time.Time]bool{}
	for _, c := range actual {
		imported[c.Start] = c.Ticks == 0
	}
	// A group keeps a few more minutes than it has to, and a Pass of format 1 does not.
	if len(expected) > ticker.KeptCandles {
		actual = slices.DeleteFunc(actual, func(c ticker.Candle) bool { return c.Start.Before(expected[0].Start) })
	}
	isImported := func(c ticker.Candle) bool { return imported[c.Start] }
	expected, actual = slices.DeleteFunc(expected, isImported), slices.DeleteFunc(actual, isImported)
	spell := func(candles []ticker.Candle, i int) string {
		if i >= len(candles) {
			return ""
		}
		row := candles[i].Row()
		return strings.Join(row[1:len(row)-1], " ") // whether it is closed depends on the clock
	}
	for i := range max(len(expected), len(actual)) {
		want, got := spell(expected, i), spell(actual, i)
		if want != got {
			return Difference{"candle", want, got}, true
		}
	}
	return Difference{}, false
}
