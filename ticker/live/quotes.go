package live

import (
	"context"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/market"
)

// Quotes returns the quotes that a group has committed, by symbol: all of
// them, or those of the given symbols that have one.
func Quotes(ctx context.Context, topic *shard.Topic, group string, symbols ...string) ([]ticker.Quote, error) {
	var quotes []ticker.Quote
	err := shard.States(ctx, topic, group, func(symbol string, state *market.State) error {
		if state.Quote.Ticks > 0 {
			quotes = append(quotes, state.Quote.Quote(symbol))
		}
		return nil
	}, symbols...)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(quotes, func(a, b ticker.Quote) int { return strings.Compare(a.Symbol, b.Symbol) })
	return slices.CompactFunc(quotes, func(a, b ticker.Quote) bool { return a.Symbol == b.Symbol }), nil
}
