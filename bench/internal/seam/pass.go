package seam

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// NewPass returns a Pass with the rules of a new group.
func NewPass() *Pass { return newPass(time.UTC) }

// WrongCandles returns the symbols whose candles in a group are not those of the pass.
func WrongCandles(ctx context.Context, pass *Pass, topic *shard.Topic, group string) ([]string, error) {
	mismatches, err := pass.Verify(ctx, topic, group)
	var symbols []string
	for _, m := range mismatches {
		if m.Has("candle") {
			symbols = append(symbols, m.Symbol)
		}
	}
	return symbols, err
}
