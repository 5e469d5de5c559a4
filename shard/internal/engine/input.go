package engine

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A chunk takes about chunkBytes beside its records.
const chunkBytes = 256

// queuedBytes bounds what is pushed. The loader also rests while so many have yet to be taken.
// For large batches it goes on to two of those, and a KiB for each record of one.
func (e *engine[S]) queuedBytes() int { return min(4*wire.FrameSize, e.partOf(8<<20)) }

// input is the records on their way to the workers. The loader is a goroutine
// that runs while some are pushed and there is room to load them.
type input[S any] struct {
	pushed                   []Chunk
	loaded                   []*loadedChunk[S]
	pushedBytes, loadedBytes int
	// arrivals are the records from outside the log. They go first, and are arriving until they are admitted.
	arrivals []arrival[S]
	arriving int
	// loadedCount and taken count the records that were ever loaded, and that the checkpoint has passed.
	loadedCount, taken uint64

	loading bool
	// refused is set while the host waits to hear of room.
	refused bool
	// alarm is set while the end of a linger is awaited.
	alarm bool
	err   error
}

// An arrival is some keys, and what to do once they are in memory.
type arrival[S any] struct {
	keys  []string
	admit func([]*cell[S])
}

// A loadedChunk is a Chunk whose keys are in memory. Its Records shrink as they are taken.
type loadedChunk[S any] struct {
	Chunk
	cells      []*cell[S] // by record; nil for one that is passed over
	next, size int
	// ripe is when a batch no longer waits for more records.
	ripe time.Time
	// These are the records that have an idempotency key, in order.
	dedups []dedup
}

func (e *engine[S]) Push(chunks ...Chunk) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.input.pushed = append(e.input.pushed, chunks...)
	e.input.pushedBytes += sizeOf(chunks)
	e.startLoader()
}

func sizeOf(chunks []Chunk) (bytes int) {
	for i := range chunks {
		bytes += chunkBytes + len(chunks[i].Records)
	}
	return bytes
}

func (e *engine[S]) HasRoom() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.input.refused = !e.hasRoom()
	return !e.input.refused && !e.stopped
}

func (e *engine[S]) hasRoom() bool { return e.input.pushedBytes < e.queuedBytes() }

// receive has the loader call admit with the keys' cells, under e.mu.
func (e *engine[S]) receive(keys []string, admit func([]*cell[S])) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.input.arrivals, e.input.arriving = append(e.input.arrivals, arrival[S]{keys, admit}), e.input.arriving+1
	e.startLoader()
}

func (e *engine[S]) startLoader() {
	if !e.input.loading && e.loadable() {
		e.input.loading = true
		e.cfg.Scheduler.Go(e.runLoader)
	}
}

func (e *engine[S]) loadable() bool {
	in := &e.input
	return in.err == nil && (len(in.arrivals) > 0 || !e.stopped && (e.mayLoadRuns() || e.mayLoadPushed() || e.overfull()))
}

func (e *engine[S]) mayLoadRuns() bool   { return len(e.parking.fetching) > 0 && !e.blocked() }
func (e *engine[S]) mayLoadPushed() bool { return len(e.input.pushed) > 0 && !e.crowded() }

func (e *engine[S]) crowded() bool {
	in, size := &e.input, e.policy.BatchSize
	return in.loadedCount-in.taken >= uint64(max(e.policy.Queued, 2*size)) || in.loadedBytes >= max(e.queuedBytes(), size<<10) || e.pinning()
}

// pinning reports whether the cache is full of keys that stay in it until their records are committed.
func (e *engine[S]) pinning() bool {
	return e.cache.bytes > e.share() &&
		e.input.loadedCount-e.pending.committed >= uint64(min(max(e.policy.Loaded, 2*e.policy.BatchSize), e.fitting(&e.cfg.sizes.state)))
}

// lingering reports whether the loaded records are to wait for more.
func (e *engine[S]) lingering() bool {
	in := &e.input
	if e.policy.BatchLinger == 0 || len(in.loaded) == 0 || in.loadedCount-in.taken >= uint64(e.policy.BatchSize) || e.crowded() {
		return false
	}
	left := in.loaded[0].ripe.Sub(e.cfg.Scheduler.Now())
	if left > 0 && !in.alarm {
		in.alarm = true
		e.cfg.Scheduler.AfterFunc(left, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			in.alarm = false
			e.startWorker()
		})
	}
	return left > 0
}

func (e *engine[S]) runLoader() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.loadable() {
		e.evict()
		switch {
		case len(e.input.arrivals) > 0:
			e.input.err = e.loadArrival()
		case e.mayLoadRuns():
			e.input.err = e.loadRuns()
		case e.mayLoadPushed():
			e.input.err = e.loadPushed()
		}
	}
	e.input.loading = false
	if e.pool.busy == 0 {
		e.requestCommit()
	}
}

func (e *engine[S]) loadArrival() error {
	a := e.input.arrivals[0]
	e.input.arrivals = e.input.arrivals[1:]
	e.mu.Unlock()
	var missing []*cell[S]
	cells := make([]*cell[S], len(a.keys))
	for i, key := range a.keys {
		cells[i] = e.cell([]byte(key), &missing)
	}
	err := e.loadStates(missing, 0)
	e.mu.Lock()
	e.input.arriving--
	if err == nil {
		a.admit(cells)
		e.startWorker()
		if e.pending.steps > 0 {
			e.needCommit()
		}
	}
	return err
}

func (e *engine[S]) loadPushed() error {
	in := &e.input
	chunks, size := in.pushed, in.pushedBytes
	in.pushed = nil
	e.mu.Unlock()
	rest, err := e.loadChunks(chunks)
	e.mu.Lock()
	in.pushed, in.pushedBytes = slices.Concat(rest, in.pushed), in.pushedBytes-size+sizeOf(rest)
	if in.refused && e.hasRoom() {
		in.refused = false
		e.host.OnRoom()
	}
	return err
}

// loadChunks gives the workers some records after one load, and returns the rest.
func (e *engine[S]) loadChunks(chunks []Chunk) ([]Chunk, error) {
	var missing []*cell[S]
	var loaded []*loadedChunk[S]
	in := &e.input
	all, count, bytes := chunks, in.loadedCount, 0
	keys, limit := e.keysAtOnce(), oversize*e.aim()
	if e.competing {
		keys, limit = math.MaxInt, 0
	}
	for len(chunks) > 0 && count-in.loadedCount < uint64(e.policy.Queued) && len(missing) < keys {
		chunk, rest := e.resolve(chunks[0], count, &missing, keys)
		chunks = chunks[1:]
		if len(rest) > 0 {
			chunks = slices.Concat([]Chunk{chunk.split(len(chunk.cells), rest)}, chunks)
		}
		chunk.size = len(chunk.Records)
		loaded, count, bytes = append(loaded, chunk), count+uint64(chunk.Count), bytes+chunk.size
	}
	if err := e.loadStates(missing, limit); errors.Is(err, errTooLarge) {
		return all, nil // the next load takes fewer
	} else if err != nil {
		return nil, err
	}
	if err := e.dropRepeats(loaded); err != nil {
		return nil, err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for i := 0; i < len(loaded) && e.policy.BatchLinger > 0; i++ {
		loaded[i].ripe = e.cfg.Scheduler.Now().Add(e.policy.BatchLinger)
	}
	in.loaded, in.loadedCount, in.loadedBytes = append(in.loaded, loaded...), count, in.loadedBytes+bytes
	e.startWorker()
	return chunks, nil
}

// resolve finds each record's cell until so many are missing, and returns the
// records that it did not get to. A cell stays in the cache until its record is
// committed; before counts the records ahead of the chunk.
func (e *engine[S]) resolve(from Chunk, before uint64, missing *[]*cell[S], most int) (*loadedChunk[S], wire.Records) {
	chunk := &loadedChunk[S]{Chunk: from, cells: make([]*cell[S], from.Count)}
	var r wire.Record
	i := 0
	for ; len(*missing) < most && from.Records.Next(&r); i++ {
		ordinary := r.Ext.Ordinary()
		if (!ordinary || chunk.Filter.After != wire.ID{}) && chunk.Filter.drops(r.Ext, chunk.Appended) {
			continue
		}
		c, end := e.cell(r.Key, missing), before+uint64(i)+1
		c.wanted, chunk.cells[i] = end, c
		if ordinary {
			continue
		}
		if id := r.Ext.IdempotencyKey(); id != "" {
			seen := wire.Seen{ID: chunk.try(i).ID, Key: c.key, Member: wire.SeenMember(c.key, id), At: r.Ext.Time(chunk.Appended)}
			chunk.dedups = append(chunk.dedups, dedup{Seen: seen, index: i, end: end})
		}
	}
	chunk.cells = chunk.cells[:i]
	return chunk, from.Records
}

// hasFresh reports whether there are loaded records that may be taken.
func (e *engine[S]) hasFresh() bool {
	return len(e.input.loaded) > 0 && !e.blocked() && len(e.parking.fetching) == 0 && !e.awaitsWatermark()
}

// takeFresh gives w the next records whose keys are free, and parks the others. It reports whether it has
// stopped for parked records that the next batch can take, which could else grow faster than they run.
func (e *engine[S]) takeFresh(w *worker[S]) (yielded bool) {
	for spare := e.policy.BatchSize / 32; !yielded && w.room > 0 && e.hasFresh() && !e.full() && w.hasPlaceFor(e.input.loaded[0]); {
		call := w.spare()
		c := e.advance(e.input.loaded[0], call)
		late := c != nil && e.timers.count > 0 && e.afterTimer(c, call)
		switch {
		case c == nil:
		case (!call.ext.Ordinary() || len(c.deferred) > 0) && e.deferCall(c, call):
		case late || !w.mayAdd(c, call):
			e.enqueue(e.park(c, call.message(c.key)))
			e.timers.parked++
			if c.ready || c.part != nil && c.part.batch == w.Batch {
				yielded, spare = spare == 0, spare-1
			}
		default:
			w.add(c)
			w.room--
		}
		if e.timers.ahead {
			e.reachWatermark()
		}
	}
	return yielded
}

// hasPlaceFor reports whether w's batch may have the key of a chunk's next record.
func (w *worker[S]) hasPlaceFor(chunk *loadedChunk[S]) bool {
	return len(w.parts) < w.keys || chunk.next == len(chunk.cells) || chunk.cells[chunk.next] == nil || chunk.cells[chunk.next].part != nil
}

// mayAdd reports whether no earlier record of a key waits or runs outside b, and its part has room.
func (b *Batch[S]) mayAdd(c *cell[S], call *Call) bool {
	p := c.part
	if p == nil {
		return len(c.queue) == 0
	}
	return p.batch == b && p.parked == len(c.queue) && p.records != c.limit && p.spans(call.time)
}

// advance moves the checkpoint over the chunk's next record, which it puts into call.
func (e *engine[S]) advance(chunk *loadedChunk[S], call *Call) (c *cell[S]) {
	in, changes := &e.input, &e.pending.changes
	if chunk.next == 0 {
		changes.Lost += chunk.Lost
		changes.Last = chunk.End
		e.timers.frame = wire.MicrosOf(chunk.Appended)
		e.timers.clock = max(e.timers.clock, e.timers.frame)
	}
	var r wire.Record
	if chunk.Records.Next(&r) {
		serial := chunk.Numbers.Next()
		c = chunk.cells[chunk.next]
		if c != nil {
			try := chunk.try(chunk.next)
			call.id, call.attempts, call.emits, call.time = try.ID, int32(try.Attempts), 0, r.Ext.Time(chunk.Appended)
			call.value, call.ext, call.serial = r.Value, r.Ext, serial
		}
		if len(chunk.dedups) > 0 && chunk.dedups[0].index == chunk.next {
			chunk.dedups[0].enter(changes)
			chunk.dedups = chunk.dedups[1:]
		}
		changes.Growth -= len(r.Key) + len(r.Value) + len(r.Ext)
		chunk.next++
		in.taken++
		e.search.taken++
	}
	e.pending.steps++
	changes.Checkpoint.Count = chunk.End.Count - uint64(chunk.Count-chunk.next+chunk.beyond)
	if len(chunk.Records) == 0 {
		if chunk.beyond == 0 {
			changes.Checkpoint = chunk.End
		}
		if e.policy.Timed && chunk.Count > 0 {
			changes.Arrivals = append(changes.Arrivals, wire.Arrival{At: r.Ext.Time(chunk.Appended), Records: chunk.Count})
		}
		in.loaded[0], in.loaded, in.loadedBytes = nil, in.loaded[1:], in.loadedBytes-chunk.size
		e.startLoader()
	}
	return c
}
