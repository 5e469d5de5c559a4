//go:build release

package seam

import (
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker/live"
)

// NewPublisher returns the publisher of a Go program, which sends frames.
func NewPublisher(topic *shard.Topic) *live.Publisher { return live.NewPublisher(topic) }

// NewPlainPublisher returns a publisher that adds an entry of text fields for each tick.
func NewPlainPublisher(topic *shard.Topic) *live.Publisher {
	return live.NewPublisher(topic, live.Plain())
}

// A Pass applies ticks one after another, in memory. The harness uses its Add and Quotes.
type Pass = live.Pass

// NewPass returns a Pass with the rules of a new group.
func NewPass() *Pass { return live.NewPass(time.UTC) }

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

const unlimitedBytes = 1 << 50

// KeepAll lets a whole run wait in a topic, as it can in the rivals' streams.
func KeepAll(ctx context.Context, a *admin.Admin) error {
	return a.Retain(ctx, admin.Retention{Age: time.Hour, Bytes: unlimitedBytes})
}

// Trim drops what has been committed. A retention of no age applies at once, to the outputs too.
func Trim(ctx context.Context, a *admin.Admin) error {
	_, err := a.TrimPlain(ctx)
	return errors.Join(err, a.Retain(ctx, admin.Retention{Bytes: unlimitedBytes}))
}

// Delete removes a topic with its plain stream.
func Delete(ctx context.Context, a *admin.Admin) error { return a.DeleteTopic(ctx, true) }
