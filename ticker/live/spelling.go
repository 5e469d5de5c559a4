package live

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/market"
)

// checkSpelling refuses a symbol that has no quote, while one that differs only in letter case has.
func (e *Editor) checkSpelling(ctx context.Context, symbol string) error {
	if e.rooms[symbol].trades {
		return nil
	}
	if e.spellings == nil {
		spellings := map[string]string{}
		err := shard.States(ctx, e.topic, e.group, func(traded string, state *market.State) error {
			if state.Quote.Ticks > 0 {
				spellings[strings.ToUpper(traded)] = traded
			}
			return nil
		})
		if err != nil && !errors.Is(err, shard.ErrNotFound) {
			return err
		}
		e.spellings = spellings
	}
	if traded, found := e.spellings[strings.ToUpper(symbol)]; found && traded != symbol {
		return fmt.Errorf("%w: %s has not traded, but %s has; write that", ticker.ErrSymbolCase, symbol, traded)
	}
	return nil
}
