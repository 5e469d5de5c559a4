package engine

import (
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A claim is a record's bid to be the first with its idempotency key. Claims
// are settled in the order of the log and by the records' own times, so every
// owner settles them alike, however late it comes.
type claim struct {
	wire.Seen
	index  int    // in the feed
	end    uint64 // the number of its record
	repeat bool
}

// A sighting is a claim that won, kept until the Store is sure to have it.
type sighting struct {
	at  time.Time
	end uint64
}

// dropRepeats passes over the records whose idempotency key is within its window.
func (e *engine[S]) dropRepeats(feeds []*feed[S]) error {
	var members []string
	for _, b := range feeds {
		for _, c := range b.claims {
			members = append(members, c.Member)
		}
	}
	if len(members) == 0 {
		return nil
	}
	stored, err := e.host.Seen(e.ctx, members)
	if err != nil {
		return err
	}
	for _, b := range feeds {
		for i := range b.claims {
			c, first := &b.claims[i], stored[0]
			stored = stored[1:]
			if s, ok := e.cache.sightings[c.Member]; ok {
				first = s.at
			}
			c.repeat = !first.IsZero() && c.At.Sub(first) < e.policy.Window
			if c.repeat {
				b.cells[c.index] = nil
			} else {
				e.cache.sightings[c.Member] = sighting{c.At, c.end}
			}
		}
	}
	return nil
}

// enter is called as the checkpoint passes c's record.
func (c claim) enter(changes *wire.Changes) {
	if c.repeat {
		changes.Repeats = append(changes.Repeats, c.Seen)
	} else {
		changes.Seen = append(changes.Seen, c.Seen)
	}
}
