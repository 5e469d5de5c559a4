package task

import (
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// counts are those of a shard. Its owners store them in this order in the field "counts", and Redis's time
// in seconds after them. What an earlier generation has left is added, from a field with the count's name.
type counts [kinds]int64

const (
	timers = iota // survey.lua reads the first
	handled
	duplicates
	lost
	heldKeys
	heldRecords
	refused
	// These three are as in [wire.Parked].
	parkedSince
	heldSince
	jammed
	kinds
)

var countNames = [...]string{"timers", "handled", "duplicates", "lost", "held_keys", "held_records", "refused"}

func parseCounts(text string) (c counts, committed int64) {
	for i, word := range strings.Fields(text) {
		if i < kinds {
			c[i] = resp.Number(word)
		} else {
			committed = resp.Number(word)
		}
	}
	return c, committed
}

func inheritedOf(field func(name string) string) (c counts) {
	for i, name := range countNames {
		c[i] = resp.Number(field(name))
	}
	return c
}

func (c counts) plus(other counts) counts {
	for i := range c {
		c[i] += other[i]
	}
	return c
}

func (c counts) encode() []byte {
	b := make([]byte, 0, 48)
	for _, n := range c {
		b = append(strconv.AppendInt(b, n, 10), ' ')
	}
	return b
}

// after returns the owners' counts once some changes are committed.
func (s *Session) after(ch *wire.Changes) counts {
	c := s.counts.plus(counts{handled: int64(ch.Handled), duplicates: int64(len(ch.Repeats)), lost: int64(ch.Lost)})
	c[timers], c[heldKeys], c[heldRecords] = int64(ch.TimerCount)-s.inherited[timers], int64(ch.HeldKeys), int64(ch.HeldRecords)
	c[parkedSince], c[heldSince], c[jammed] = int64(ch.Since), int64(ch.HeldSince), 0
	if ch.Jammed {
		c[jammed] = 1
	}
	return c
}
