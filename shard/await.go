package shard

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
)

// awaitEvery is how often Await asks.
const awaitEvery = 5 * time.Millisecond

// Await returns once a group has read all that its shards, or its inbox, had at the call. Records of failing keys
// may still be parked. It reports false if the group reads none of what is left for as long as patience, as when it has no members.
func (t *Topic) Await(ctx context.Context, group string, patience time.Duration) (done bool, err error) {
	g, err := t.inner.Group(ctx, group)
	var goal task.Reading
	if err == nil {
		goal, err = task.ReadingOf(ctx, g)
	}
	for now, left, moved := goal, int64(-1), time.Now(); err == nil; now, err = task.ReadingOf(ctx, g) {
		if short := now.Short(goal); short != left {
			left, moved = short, time.Now()
		}
		if left == 0 || time.Since(moved) > patience || !sched.Sleep(ctx, sched.Real{}, awaitEvery) {
			return left == 0, t.explainRead(group, ctx.Err())
		}
	}
	return false, t.explainRead(group, err)
}
