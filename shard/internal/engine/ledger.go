package engine

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Workers wait for a Cut once the ledger has reached any of these.
const (
	maxSteps = 1 << 15 // a record is two
	maxDirty = 2048
	maxBytes = 4 << 20
)

// maxState bounds one encoded state.
const maxState = 64 << 20

// ledger is what has happened since the last Cut.
type ledger[S any] struct {
	next    wire.Changes
	dirty   []*cell[S]
	touched []*parked[S]
	steps   int
	bytes   int
	// cutRows are those of the last Cut, until it is committed.
	cutRows []wire.RowChange
	// whole lifts the limits, for an engine that is cut only once.
	whole bool

	// first made the engine's first call. Only the end of that call counts as
	// progress, since other keys can finish while it kills the process.
	first *worker[S]

	cuts, commits, tidied uint64
	// cutThrough and committed are the values of taken at the last Cut and commit.
	cutThrough, committed uint64
}

func (e *Engine[S]) full() bool {
	return (e.steps >= maxSteps || len(e.dirty)+len(e.touched) >= maxDirty || e.bytes >= maxBytes) && !e.whole
}

func (e *Engine[S]) touch(p *parked[S]) {
	e.steps++
	if !p.touched {
		p.touched = true
		e.touched = append(e.touched, p)
		e.bytes += p.size()
	}
}

// record enters a call that succeeded.
func (e *Engine[S]) record(c *cell[S], call *Call) {
	e.next.Handled++
	if c.deleted = call.deleted; c.deleted {
		*c.state = *new(S)
	}
	if !c.dirty && !e.Codec.stateless {
		c.dirty = true
		e.dirty = append(e.dirty, c)
		e.bytes += c.stored
	}
	if call.size == 0 {
		return
	}
	e.bytes += call.size
	e.next.Rows = append(e.next.Rows, call.rows...)
	start := 0
	for _, r := range call.emitted {
		if e.next.Outputs == nil {
			e.next.Outputs = map[string]wire.Records{}
		}
		e.next.Outputs[r.output] = append(e.next.Outputs[r.output], call.buf[start:r.end]...)
		start = r.end
	}
}

// Cut returns what has happened since the last Cut, or false if nothing has.
// Unless it is then committed, the engine must be closed.
func (e *Engine[S]) Cut() (wire.Changes, bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.steps == 0 {
		return wire.Changes{}, false, nil
	}
	for w := range e.workers {
		if w.cell != nil {
			e.parkRunning(w)
		}
	}
	e.cuts++
	changes := e.next
	if err := e.cutStates(&changes); err != nil {
		return wire.Changes{}, false, err
	}
	e.cutParked(&changes)

	e.next = wire.Changes{Checkpoint: changes.Checkpoint, Last: changes.Last, Progress: changes.Progress}
	if e.taken == e.cutThrough && changes.Lost == 0 {
		changes.Last = wire.Position{} // checked before, and free to be trimmed
	}
	e.steps, e.bytes, e.cutThrough, e.cutRows = 0, 0, e.taken, changes.Rows
	e.hire()
	return changes, true, nil
}

func (e *Engine[S]) cutStates(changes *wire.Changes) (err error) {
	changes.States = make([]wire.State, len(e.dirty))
	size := 0
	for _, c := range e.dirty {
		size += c.stored + 8
	}
	buf, revision := make([]byte, 0, size), rand.Uint64()
	for i, c := range e.dirty {
		changes.States[i].Key = c.key
		start := len(buf)
		if !c.deleted {
			if buf, err = e.Codec.append(binary.LittleEndian.AppendUint64(buf, revision), c.state); err != nil {
				return StateError{c.key, err}
			}
			changes.States[i].Value = buf[start:]
		}
		if len(buf)-start > maxState {
			return StateError{c.key, fmt.Errorf("it has %d bytes; the limit is %d", len(buf)-start, maxState)}
		}
		e.cached -= e.weight(c)
		c.dirty, c.cut, c.stored = false, e.cuts, len(buf)-start
		e.cached += e.weight(c)
	}
	clear(e.dirty)
	e.dirty = e.dirty[:0]
	return nil
}

func (e *Engine[S]) cutParked(changes *wire.Changes) {
	for _, p := range e.touched {
		switch {
		case !p.gone:
			changes.Park = append(changes.Park, p.Letter)
		case p.saved:
			changes.Unpark = append(changes.Unpark, p.ID)
		}
		p.saved, p.touched = true, false
	}
	e.touched = nil
	changes.HeldKeys, changes.Blocked = len(e.held), e.blocked()
	for _, p := range e.held {
		changes.HeldRecords += len(p.cell.queue)
	}
}

// Committed tells the engine that its last Cut is in the Store.
func (e *Engine[S]) Committed() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.commits, e.committed, e.cutRows = e.cuts, e.cutThrough, nil
	e.changed.Broadcast()
}
