package plain

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var trimScript = script.New(scripts, "trim_plain")

// ErrNone is the error for the plain stream of an output.
var ErrNone = errors.New("an output has none")

// Kept says which entries stay although no reader needs them. The zero value keeps none.
type Kept struct {
	// Those since a time do, as far as the stream then has no more than Bytes, and Less bytes fewer than it has now.
	Since       time.Time
	Bytes, Less int64
	// Those since Spared, if it is set, do in any case.
	Spared time.Time
}

// Trim drops entries of the plain stream that the router and every
// Redis group on it, ours or not, are done with. It returns how many.
func Trim(ctx context.Context, t *topology.Topic, kept Kept) (n int64, err error) {
	if t.IsOutput() {
		return 0, ErrNone
	}
	for range maxTrims {
		if n, err = trimOnce(ctx, t, kept); !errors.Is(err, fault.ErrStale) {
			break
		}
	}
	return n, err
}

// maxTrims bounds the tries, each of which follows a change of the topic.
const maxTrims = 20

func trimOnce(ctx context.Context, t *topology.Topic, kept Kept) (int64, error) {
	if err := t.Sync(ctx); err != nil {
		return 0, err
	}
	home, groups := t.Home().Snapshot(), t.Groups()
	c := trimScript.Call([]string{home.MetaKey(), t.Name, home.Space().Router().Key(topology.Progress)}, home.Version(),
		slices.ContainsFunc(groups, func(g *topology.Group) bool { return !g.Competing() }))
	needed, err := neededAgain(ctx, t)
	if err != nil {
		return 0, err
	}
	if spared := Before(kept.Spared); !kept.Spared.IsZero() && spared.Compare(needed) < 0 {
		needed = spared
	}
	recent := wire.MaxID
	if !kept.Since.IsZero() {
		recent = Before(kept.Since)
	}
	c.Args.Add(needed.String(), recent.String(), kept.Bytes, kept.Less)
	for _, g := range groups {
		if g.Competing() {
			c.Args.Add(g.Name, g.After().String())
		}
	}
	err = Run(ctx, t, c)
	return c.Reply.At(1).Int(), err
}

// neededAgain returns the first entry that the router has to move once more, because a slot has gone back, or MaxID.
func neededAgain(ctx context.Context, t *topology.Topic) (wire.ID, error) {
	m, err := TakeMeasure(ctx, t)
	if err != nil || len(m.Marks) == 0 {
		return wire.MaxID, err
	}
	found, _, err := log.ReadMarks(ctx, t, Router)
	if from, behind := found.Behind(m.Marks); behind {
		return m.Routed.Lower(from), err
	}
	return wire.MaxID, err
}
