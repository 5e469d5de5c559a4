package engine

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Workers wait for a Cut once what is uncommitted has reached one of these, or its policy's Dirty.
const (
	maxSteps = 1 << 18 // a record is two
	// A shard may have maxBytes, and all of a member's together maxAllBytes.
	maxBytes, maxAllBytes = 4 << 20, 8 << 20
	// Outputs count so many times their size, since a full server has to hold them while it commits them, and again to move them.
	outputWeight = 4
)

// itemBytes is about what Redis needs for a state, a timer or an idempotency key, beside its texts.
const itemBytes = 64

// uncommitted is what has happened since the last Cut.
type uncommitted[S any] struct {
	changes wire.Changes
	dirty   []*cell[S]
	touched []*parked[S]
	outputs []output
	// items counts the keys, the parked records and the keys' timers that are to be written.
	steps, items, bytes int
	// emitted is the part of the bytes that outputs have.
	emitted int
	// These are the shard's own limits.
	maxSteps, maxBytes int
	frugal             bool
	// due is set once the workers have come to a point for a Cut, and needed if something waits for its commit.
	due, needed bool
	// progressed is set once a Cut has shown that the shard's records do not kill the owner.
	progressed bool
	// awaited is set while a Cut waits for running batches.
	awaited bool
	// cutRows are those of the last Cut, until it is committed.
	cutRows []wire.RowChange

	cuts, commits uint64
	// cutThrough and committed are the values of input.taken at the last Cut and commit.
	cutThrough, committed uint64
}

// full reports whether the workers have to wait for a commit.
func (e *engine[S]) full() bool {
	u := &e.pending
	return (u.steps >= u.maxSteps || u.items >= e.policy.Dirty+e.policy.BatchSize || u.bytes >= u.maxBytes || u.awaited) && !e.competing ||
		outputWeight*u.emitted >= u.maxBytes || e.search.windowFull()
}

// renewBudget begins to count anew, with the shard's present part of the member's bytes.
func (e *engine[S]) renewBudget() {
	u := &e.pending
	u.steps, u.items, u.bytes, u.emitted, u.maxBytes = 0, 0, 0, 0, e.cfg.sizes.scale(min(maxBytes, e.partOf(maxAllBytes)))
	u.frugal = e.cfg.sizes.frugal.Load()
}

// commitNeeded reports whether the next commit is not to wait for its time.
func (e *engine[S]) commitNeeded() bool {
	u := &e.pending
	return u.needed || e.policy.CommitEvery == 0 || e.stopped || e.input.err != nil || u.changes.Lost > 0 ||
		!u.progressed && e.pool.firstEnded || e.search.window > 0 || e.full() || e.blocked() || e.pinning()
}

// requestCommit tells the owner, unless that knows already of all that it has to do.
func (e *engine[S]) requestCommit() {
	known := e.pending.due
	e.pending.due = true
	if !known || e.commitNeeded() {
		e.host.OnStatus(e.stopped || e.full())
	}
}

func (e *engine[S]) needCommit() {
	e.pending.needed = true
	e.requestCommit()
}

func (e *engine[S]) CommitAtOnce() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.policy.CommitEvery = 0
	e.requestCommit()
}

func (e *engine[S]) touch(p *parked[S]) {
	e.pending.steps++
	if !p.touched {
		p.touched = true
		e.pending.touched = append(e.pending.touched, p)
		e.pending.items, e.pending.bytes = e.pending.items+1, e.pending.bytes+p.size()
	}
	if len(p.cell.timers) > 0 { // its time to be woken depends on whether it has parked records
		e.touchTimers(p.cell)
	}
}

func (e *engine[S]) touchState(c *cell[S]) {
	if !c.dirty && !e.cfg.Codec.stateless {
		c.dirty = true
		e.pending.dirty = append(e.pending.dirty, c)
		e.pending.items, e.pending.bytes = e.pending.items+1, e.pending.bytes+cmp.Or(c.stored, int(e.cfg.sizes.state.Load()), firstGuess)
	}
}

// record enters a part that succeeded.
func (e *engine[S]) record(p *part[S]) {
	c := p.cell
	e.pending.steps += p.records
	e.pending.changes.Handled += p.records
	if p.fired {
		e.pending.changes.Handled--
	}
	c.deleted = p.deleted || p.cleared && reflect.ValueOf(c.state).Elem().IsZero()
	if c.deleted {
		*c.state = *new(S)
	}
	e.touchState(c)
	if p.size == 0 {
		return
	}
	e.pending.bytes, e.pending.emitted = e.pending.bytes+p.size, e.pending.emitted+len(p.buf)
	e.pending.changes.Growth += len(p.buf)
	for i := range p.rows {
		e.pending.changes.Growth += p.rows[i].Growth()
	}
	if p.retimed {
		e.setTimers(c, p.timers)
	}
	e.pending.changes.Rows = append(e.pending.changes.Rows, p.rows...)
	start := 0
	e.pending.needed = e.pending.needed || len(p.emitted) > 0
	for _, r := range p.emitted {
		out := e.pending.output(r.output)
		*out, start = append(*out, p.buf[start:r.end]...), r.end
	}
}

// An output is the records for one since the last Cut.
type output struct {
	name    wire.Output
	records wire.Records
	// cut is the size of those in the last Cut, which the next will likely have too.
	cut int
}

func (u *uncommitted[S]) output(name wire.Output) *wire.Records {
	for i := range u.outputs {
		if o := &u.outputs[i]; o.name == name {
			if o.records == nil {
				o.records = make(wire.Records, 0, o.cut)
			}
			return &o.records
		}
	}
	u.outputs = append(u.outputs, output{name: name})
	return &u.outputs[len(u.outputs)-1].records
}

// cutOutputs forgets an output that has had no record since the Cut before.
func (u *uncommitted[S]) cutOutputs(changes *wire.Changes) {
	u.outputs = slices.DeleteFunc(u.outputs, func(o output) bool { return len(o.records) == 0 })
	if len(u.outputs) > 0 {
		changes.Outputs = make(map[wire.Output]wire.Records, len(u.outputs))
	}
	for i := range u.outputs {
		o := &u.outputs[i]
		changes.Outputs[o.name] = o.records
		o.records, o.cut = nil, len(o.records)
	}
}

func (e *engine[S]) Cut() (wire.Changes, bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	u := &e.pending
	// To park all records of a running batch would cost far more than to wait for it.
	u.due, u.awaited = false, u.steps > 0 && slices.ContainsFunc(e.pool.workers, func(w *worker[S]) bool { return w.calling && len(w.calls) > 1 && !w.slow })
	if u.steps == 0 || u.awaited {
		return wire.Changes{}, false, nil
	}
	running := false
	for _, w := range e.pool.workers {
		if w.calling {
			running = running || !w.uncounted
			e.parkCall(w)
		}
	}
	u.cuts++
	changes := u.changes
	if err := e.cutStates(&changes); err != nil {
		return wire.Changes{}, false, err
	}
	e.cutParked(&changes)
	e.cutTimers(&changes)
	u.cutOutputs(&changes)
	e.search.onCut(running)
	changes.Divisible = !u.frugal && changes.Growth > maxBytes/frugality
	changes.Progress = e.pool.firstEnded && e.search.window == 0

	u.changes = wire.Changes{Checkpoint: changes.Checkpoint, Last: changes.Last}
	if e.input.taken == u.cutThrough && changes.Lost == 0 {
		changes.Last = wire.Position{} // checked before, and free to be trimmed
	}
	u.needed, u.progressed = false, u.progressed || changes.Progress
	u.cutThrough, u.cutRows = e.input.taken, changes.Rows
	e.renewBudget()
	e.startWorker()
	return changes, true, nil
}

func (e *engine[S]) cutStates(changes *wire.Changes) (err error) {
	changes.States = make([]wire.State, len(e.pending.dirty))
	size := 0
	for _, c := range e.pending.dirty {
		size += c.stored + 8
	}
	buf, revision := make([]byte, 0, size), wire.NewRevision()
	for i, c := range e.pending.dirty {
		changes.States[i].Key = c.key
		start := len(buf)
		if !c.deleted {
			if buf, err = e.cfg.Codec.append(append(buf, revision...), c.state); err != nil {
				return wire.StateError{Key: c.key, Err: err}
			}
			changes.States[i].Value = buf[start:]
		}
		if len(buf)-start > wire.MaxState {
			return wire.StateError{Key: c.key, Err: fmt.Errorf("it has %d bytes; the limit is %d", len(buf)-start, wire.MaxState)}
		}
		changes.Growth += storedSize(c.key, len(buf)-start) - storedSize(c.key, c.stored)
		e.cache.bytes -= e.weight(c)
		c.dirty, c.cut, c.stored = false, e.pending.cuts, len(buf)-start
		e.cache.bytes += e.weight(c)
	}
	if n := len(e.pending.dirty); n > 0 {
		e.cfg.sizes.state.Store(int64(len(buf)/n + 1))
	}
	clear(e.pending.dirty)
	e.pending.dirty = e.pending.dirty[:0]
	return nil
}

func storedSize(key string, state int) int {
	if state == 0 {
		return 0
	}
	return itemBytes + len(key) + state
}

func (e *engine[S]) cutParked(changes *wire.Changes) {
	for _, p := range e.pending.touched {
		if p.saved {
			changes.Unpark = append(changes.Unpark, p.Ref())
		}
		if !p.gone {
			changes.Park = append(changes.Park, p.Message)
		}
		p.saved, p.touched = true, false
	}
	e.pending.touched = nil
	changes.Parked = e.describeParked()
}

func (e *engine[S]) Committed() {
	e.mu.Lock()
	defer e.mu.Unlock()
	u := &e.pending
	u.commits, u.committed, u.cutRows = u.cuts, u.cutThrough, nil
	e.search.onCommit()
	e.resumeWaiting()
	e.leaveExcess()
	e.changed.Broadcast()
	e.startLoader()
	e.startWorker()
}
