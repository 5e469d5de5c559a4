package control

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/store"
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
	err = a.inspected.WithGroup(ctx, "rewind", group, func(g *store.Group) error {
		outputs, err := g.Topic.Outputs(ctx, group)
		if err != nil {
			return err
		}
		for _, o := range outputs {
			if name := o.AsOutput(); name.Outbox && !name.Own {
				result.Topics = append(result.Topics, name.Name)
			} else if !name.Outbox {
				result.Outputs = append(result.Outputs, name.Name)
			}
		}
		done, err := g.Rewind(ctx, r.To, r.KeepStates, !r.DryRun)
		result.Records, result.Partial = done.Records, done.Partial
		return err
	})
	return result, err
}
