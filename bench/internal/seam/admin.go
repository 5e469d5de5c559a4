package seam

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// An Admin looks after a private topic.
type Admin struct{ topic *topicAdmin }

// OpenAdmin returns that of a topic which exists.
func OpenAdmin(ctx context.Context, rdb redis.UniversalClient, topic string) (Admin, error) {
	a, err := openAdmin(ctx, rdb, topic)
	return Admin{a}, err
}

const unlimitedBytes = 1 << 50

// KeepAll lets all ticks of a run wait in the topic, as they can in the rivals' streams.
func (a Admin) KeepAll(ctx context.Context) error {
	return a.topic.Retain(ctx, retention{Age: time.Hour, Bytes: unlimitedBytes})
}

// Trim drops what has been committed. A retention of no age applies at once, to the outputs too.
func (a Admin) Trim(ctx context.Context) error {
	_, err := a.topic.TrimPlain(ctx)
	return errors.Join(err, a.topic.Retain(ctx, retention{Bytes: unlimitedBytes}))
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

// Handled returns how many records a group has, and whether none waits.
func (a Admin) Handled(ctx context.Context, group string) (records int64, idle bool, err error) {
	s, err := a.topic.Status(ctx, group)
	return s.Handled, s.Lag == 0, err
}
