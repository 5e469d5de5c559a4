package control

import (
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/internal/inspect"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A PendingEntry was delivered to a competing consumer and is not yet acknowledged.
type PendingEntry = redisgroup.PendingEntry

// Pending calls visit with each pending entry of a competing group, oldest
// first. An error of visit ends it.
func (a *Admin) Pending(ctx context.Context, group string, visit func(PendingEntry) error) error {
	return a.eachPending(ctx, "list the pending entries of", group, func(_ redisgroup.Consumer, e PendingEntry) error { return visit(e) })
}

// Claim hands the pending entries with these IDs, or all if there are none, to
// whichever consumer asks next, and returns how many.
func (a *Admin) Claim(ctx context.Context, group string, ids ...shard.ID) (int, error) {
	chosen := inspect.Choose(ids)
	err := a.eachPending(ctx, "hand back pending entries of", group, func(c redisgroup.Consumer, e PendingEntry) error {
		return chosen.Offer(e.ID, func() error { return c.Touch(ctx, redisgroup.Forever, []wire.ID{e.ID}) })
	})
	return chosen.Result(err, "pending entry")
}

// Bury makes dead letters of the pending entries with these IDs, or of all if
// there are none, and returns how many.
func (a *Admin) Bury(ctx context.Context, group string, ids ...shard.ID) (int, error) {
	chosen := inspect.Choose(ids)
	err := a.eachPending(ctx, "bury pending entries of", group, func(c redisgroup.Consumer, e PendingEntry) error {
		err := chosen.Offer(e.ID, func() error { return bury(ctx, c, e) })
		if errors.As(err, new(redisgroup.ConflictError)) {
			return nil // its consumer was quicker
		}
		return err
	})
	return chosen.Result(err, "pending entry")
}

func bury(ctx context.Context, c redisgroup.Consumer, e PendingEntry) error {
	entry, err := c.Entry(ctx, e.ID)
	if err != nil {
		return err
	}
	entry.Deliveries = e.Deliveries
	letter := plain.Dead(&entry, "", errors.New("buried by an operator"), time.Now())
	return c.Settle(ctx, &redisgroup.Settlement{Entries: []*plain.Entry{&entry}, Effects: wire.Effects{Dead: []wire.Message{letter}}})
}

func (a *Admin) eachPending(ctx context.Context, action, group string, visit func(redisgroup.Consumer, PendingEntry) error) error {
	return a.inspected.WithGroup(ctx, action, group, func(g *topology.Group) error {
		if !g.Competing() {
			return errors.New("it is ordered, and only a competing group has pending entries")
		}
		all := redisgroup.Consumer{Group: redisgroup.Of(g), Source: redisgroup.Of(g).Sources()[0]}
		for p, err := range all.Pending(ctx) {
			if err == nil {
				err = visit(redisgroup.Consumer{Group: all.Group, Source: all.Source, Name: p.Consumer}, p)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
