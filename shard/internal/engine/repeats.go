package engine

import (
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A dedup is the check of whether a record is the first with its idempotency key. Such checks
// are settled in the order of the log and by the records' own times, so every
// owner settles them alike, however late it comes.
type dedup struct {
	wire.Seen
	index  int    // in the chunk
	end    uint64 // the number of its record
	repeat bool
}

// A sighting is a record that was the first, kept until the Store is sure to have it.
type sighting struct {
	at  time.Time
	end uint64
}

// dropRepeats passes over the records whose idempotency key is within its window.
func (e *engine[S]) dropRepeats(chunks []*loadedChunk[S]) error {
	var members []string
	for _, chunk := range chunks {
		for _, d := range chunk.dedups {
			members = append(members, d.Member)
		}
	}
	if len(members) == 0 {
		return nil
	}
	stored, err := e.host.Seen(e.ctx, members)
	if err != nil {
		return err
	}
	for _, chunk := range chunks {
		for i := range chunk.dedups {
			d, first := &chunk.dedups[i], stored[0]
			stored = stored[1:]
			if s, ok := e.cache.sightings[d.Member]; ok {
				first = s.at
			}
			d.repeat = !first.IsZero() && d.At.Sub(first) < e.policy.Window
			if d.repeat {
				chunk.cells[d.index] = nil
			} else {
				e.cache.sightings[d.Member] = sighting{d.At, d.end}
			}
		}
	}
	return nil
}

// enter is called as the checkpoint passes d's record.
func (d dedup) enter(changes *wire.Changes) {
	if d.repeat {
		changes.Repeats = append(changes.Repeats, d.Seen)
	} else {
		changes.Seen, changes.Growth = append(changes.Seen, d.Seen), changes.Growth+itemBytes+len(d.Member)
	}
}
