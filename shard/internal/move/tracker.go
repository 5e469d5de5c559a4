package move

import (
	"time"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A tracker is how far a source has been read. It finds the entries that were trimmed before
// that. Those leave no gap to see, so it counts: a measure tells how many entries the stream
// has had up to some ID, and when reading gets there, as many must have been read.
type tracker struct {
	plain.Position
	// pending is the measure that reading has yet to reach, if any.
	pending   *plain.Measure
	measureAt time.Time
}

// restart moves a position that Redis had to the start of a stream that was begun
// anew. The new entries' positions then lie above all that was moved before.
func (t *tracker) restart(m plain.Measure, highestMark wire.ID) bool {
	followed := m.Follow(t.Position)
	if followed == t.Position {
		return false
	}
	t.Position = followed
	t.Offset = max(t.Offset, highestMark.Major+1)
	return true
}

func (t *tracker) wantsMeasure(now time.Time) bool {
	return t.pending == nil && !now.Before(t.measureAt)
}

func (t *tracker) behindMeasure() bool {
	return t.pending != nil && t.pending.Last != t.At && t.pending.Added > 0
}

// measured enters a measure from before a read. It reports false if the stream ends before the position.
func (t *tracker) measured(m plain.Measure, now time.Time) bool {
	t.pending, t.measureAt = &m, now.Add(measureEvery)
	return m.Follow(t.Position) == t.Position
}

// advance moves the position over a read. An empty one has reached the stream's end.
func (t *tracker) advance(entries []plain.Entry) {
	for i := range entries {
		if t.pending != nil && entries[i].At.Compare(t.pending.Last) > 0 {
			t.settle()
		}
		t.At, t.Settled, t.Handled = entries[i].At, t.Settled+1, t.Handled+1
	}
	if t.pending != nil && (len(entries) == 0 || t.At == t.pending.Last) {
		t.settle()
	}
	if len(entries) == 0 {
		t.measureAt = time.Time{}
	}
}

func (t *tracker) settle() {
	m := t.pending
	t.Lost, t.Settled, t.pending = t.Lost+max(0, m.Added-t.Settled), m.Added, nil
	if m.Last.Compare(t.At) > 0 {
		t.At = m.Last
	}
}
