package control

import (
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Rewind asks for a group to be moved back.
type Rewind struct {
	// To is when the first record to be handled again reached Redis. Zero is the start of what is retained.
	To time.Time
	// KeepStates keeps the states, rows and timers, so that the records apply to them a second time.
	KeepStates bool
	// DryRun changes nothing.
	DryRun bool
}

// Rewound says what follows from a [Rewind].
type Rewound struct {
	// Records are to be handled again, with the IDs that they had.
	Records int64
	// Partial is set if the group has had earlier records, which are no longer retained.
	Partial bool
	// Outputs are the group's, and Topics those that it emits to. They keep what they have, and get it again.
	Outputs, Topics []string
}

// Rewind moves a paused group back. It refuses a time whose records are no longer all
// retained. If it is interrupted, it has to be called again before the group is resumed.
func (a *Admin) Rewind(ctx context.Context, group string, r Rewind) (result Rewound, err error) {
	err = a.inspected.WithGroup(ctx, "rewind", group, func(g *topology.Group) error {
		for _, o := range g.Topic.Outputs(group) {
			switch name := o.AsOutput(); name.Kind {
			case "":
				result.Outputs = append(result.Outputs, name.Name)
			case wire.ToTopic, wire.ToStream:
				result.Topics = append(result.Topics, name.Name)
			}
		}
		done, err := rewind(ctx, g, r)
		result.Records, result.Partial = done.Records, done.Partial
		return err
	})
	return result, err
}

// ErrNotRetained is a time before the oldest record that a group can still read.
var ErrNotRetained = errors.New("records from that time are no longer retained, or lie before a reshard")

func rewind(ctx context.Context, g *topology.Group, r Rewind) (task.Rewound, error) {
	if !g.Paused() {
		return task.Rewound{}, errors.New("it is running; pause it first")
	}
	after := plain.Before(r.To)
	move := func(apply bool) (task.Rewound, error) {
		how := task.Rewind{To: max(0, wire.MicrosOf(r.To)), KeepStates: r.KeepStates, Apply: apply}
		if g.Competing() {
			return redisgroup.Of(g).Rewind(ctx, after, how)
		}
		return how.Shards(ctx, g)
	}
	done, err := move(false)
	if err == nil && done.Partial && !r.To.IsZero() {
		err = ErrNotRetained
	}
	if err != nil || r.DryRun {
		return done, err
	}
	if after.Compare(g.After()) < 0 { // or the entries before the group's own start would be passed over
		if err := g.SetAfter(ctx, after); err != nil {
			return done, err
		}
	}
	return move(true)
}
