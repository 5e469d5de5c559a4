package shard

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// awaitEvery is how often Await asks.
const awaitEvery = 5 * time.Millisecond

// Await returns once a group has read all that its shards, or its inbox, had at the call. Records of failing keys
// may still be parked. It reports false if the group reads none of what is left for as long as patience, as when it has no members.
func (t *Topic) Await(ctx context.Context, group string, patience time.Duration) (done bool, err error) {
	err = t.store.WithGroup(ctx, group, func(g *store.Group) error {
		goal, err := g.Reading(ctx)
		for now, left, moved := goal, int64(-1), time.Now(); err == nil; now, err = g.Reading(ctx) {
			if short := now.Short(goal); short != left {
				left, moved = short, time.Now()
			}
			done = left == 0
			if done || time.Since(moved) > patience || !sched.Sleep(ctx, sched.Real{}, awaitEvery) {
				return ctx.Err()
			}
		}
		return err
	})
	return done, t.explainRead(group, err)
}
