//go:build release

package seam

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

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

// An Admin looks after a private topic.
type Admin struct{ topic *admin.Admin }

// OpenAdmin returns that of a topic which exists.
func OpenAdmin(ctx context.Context, rdb redis.UniversalClient, topic string) (Admin, error) {
	a, err := admin.Open(ctx, rdb, topic)
	return Admin{a}, err
}

const unlimitedBytes = 1 << 50

// KeepAll lets all ticks of a run wait in the topic, as they can in the rivals' streams.
func (a Admin) KeepAll(ctx context.Context) error {
	return a.topic.Retain(ctx, admin.Retention{Age: time.Hour, Bytes: unlimitedBytes})
}

// Trim drops what has been committed. A retention of no age applies at once, to the outputs too.
func (a Admin) Trim(ctx context.Context) error {
	_, err := a.topic.TrimPlain(ctx)
	return errors.Join(err, a.topic.Retain(ctx, admin.Retention{Bytes: unlimitedBytes}))
}

// Delete removes the topic with its plain stream.
func (a Admin) Delete(ctx context.Context) error { return a.topic.DeleteTopic(ctx, true) }

// Balanced reports whether so many members have joined a group, and no shard is left to move.
func (a Admin) Balanced(ctx context.Context, group string, members int) (bool, error) {
	s, err := a.topic.Status(ctx, group)
	if errors.Is(err, shard.ErrNotFound) {
		return false, nil
	}
	if err != nil || len(s.Members) < members {
		return false, err
	}
	owned := map[string]int{}
	for _, one := range s.Shards {
		owned[one.Owner]++
	}
	fair := len(s.Shards) / members
	uneven := func(m admin.Member) bool { return owned[m.Name] < fair || owned[m.Name] > fair+1 }
	return owned[""] == 0 && !slices.ContainsFunc(s.Members, uneven), nil
}
