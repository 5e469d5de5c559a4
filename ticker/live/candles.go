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

// maxReads bounds how often candles are read while late ticks rewrite them.
const maxReads = 20

// Candles returns those of a symbol's candles that q chooses, as of one commit
// of the group, oldest first. They follow the clocks of the group's zone.
func Candles(ctx context.Context, topic *shard.Topic, group, symbol string, q ticker.CandleQuery) ([]ticker.Candle, error) {
	c := committed{topic, group, symbol}
	state, err := c.state(ctx)
	if err != nil {
		return nil, err
	}
	if state.Ticks() == 0 && !state.HasMarket() {
		return nil, fmt.Errorf("group %q has %w of %s", group, ErrNoTicks, symbol)
	}
	zone, err := Zone(ctx, topic, group)
	if err != nil {
		return nil, err
	}
	if q.Now.IsZero() && state.HasMarket() {
		q.Now = time.Now()
	}
	for tries := 1; ; tries++ {
		candles, err := c.candles(ctx, &state, q, zone)
		if err != nil || !state.HasMarket() {
			return candles, err
		}
		read := state.Rewrites()
		if state, err = c.state(ctx); err != nil || state.Rewrites() == read {
			return candles, err
		} else if tries == maxReads {
			return nil, fmt.Errorf("the old candles of %s keep changing while they are read; ask for a shorter time, or again later", symbol)
		}
	}
}

func (c committed) candles(ctx context.Context, state *ticker.State, q ticker.CandleQuery, zone *time.Location) ([]ticker.Candle, error) {
	var failed error
	candles, err := state.Candles(c.symbol, q, zone, c.scan(ctx, &failed))
	if err := cmp.Or(failed, err); err != nil {
		return nil, fmt.Errorf("read the candles of %s: %w", c.symbol, err)
	}
	return candles, nil
}
