package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// ErrNoTicks is wrapped by the error for a symbol of which a group has handled no tick.
var ErrNoTicks = errors.New("no ticks")

// Candles returns those of a symbol's candles that q chooses, as of one commit
// of the group, oldest first. They follow the clocks of the group's zone.
func Candles(ctx context.Context, topic *shard.Topic, group, symbol string, q ticker.CandleQuery) ([]ticker.Candle, error) {
	c := committed{topic, group, symbol}
	state, err := c.state(ctx)
	if err != nil {
		return nil, err
	}
	if state.Ticks() == 0 {
		return nil, fmt.Errorf("group %q has %w of %s", group, ErrNoTicks, symbol)
	}
	zone, err := Zone(ctx, topic, group)
	if err != nil {
		return nil, err
	}
	return c.candles(ctx, &state, q, zone)
}

func (c committed) candles(ctx context.Context, state *ticker.State, q ticker.CandleQuery, zone *time.Location) ([]ticker.Candle, error) {
	var failed error
	candles, err := state.Candles(c.symbol, q, zone, c.scan(ctx, &failed))
	if err := cmp.Or(failed, err); err != nil {
		return nil, fmt.Errorf("read the candles of %s: %w", c.symbol, err)
	}
	return candles, nil
}
