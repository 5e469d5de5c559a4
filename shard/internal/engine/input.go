package engine

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// The loader rests while this many records or bytes have yet to be taken, or
// for large batches two of those, and a KiB for each record of one.
const (
	maxQueued      = 2048
	maxQueuedBytes = 4 * wire.FrameSize
)

// maxLoad is how many states are loaded at once. A frame can name far more keys,
// whose states together would be many times its size.
const maxLoad = 1024

// input is the records on their way to the workers. The loader is a goroutine
// that runs while some are pushed and there is room to load them.
type input[S any] struct {
	pushed                   []Feed
	loaded                   []*feed[S]
	pushedBytes, loadedBytes int
	// arrivals are the records from outside the log. They go first, and are arriving until they are admitted.
	arrivals []arrival[S]
	arriving int
	// fed and taken count the records that were loaded, and that the checkpoint has passed.
	fed, taken uint64

	loading bool
	// alarm is set while the end of a linger is awaited.
	alarm bool
	err   error
}

// An arrival is some messages, and what to do once their keys are in memory.
type arrival[S any] struct {
	messages []wire.Message
	admit    func([]*cell[S])
}

// feed is a Feed whose keys are in memory. Its Records shrink as they are taken.
type feed[S any] struct {
	Feed
	cells      []*cell[S] // by record; nil for one that is passed over
	next, size int
	// ripe is when a batch no longer waits for more records.
	ripe time.Time
	// These are the records that have an idempotency key, in order.
	claims []claim
}

func (e *engine[S]) Push(feeds ...Feed) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.input.pushed = append(e.input.pushed, feeds...)
	e.input.pushedBytes += sizeOf(feeds)
	e.startLoader()
}

func sizeOf(feeds []Feed) (bytes int) {
	for i := range feeds {
		bytes += len(feeds[i].Records)
	}
	return bytes
}

func (e *engine[S]) HasRoom() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.input.hasRoom() && !e.stopped
}

func (in *input[S]) hasRoom() bool { return in.pushedBytes < maxQueuedBytes }

// receive has the loader call admit with the messages' cells, under e.mu.
func (e *engine[S]) receive(messages []wire.Message, admit func([]*cell[S])) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.input.arrivals, e.input.arriving = append(e.input.arrivals, arrival[S]{messages, admit}), e.input.arriving+1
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
	return in.err == nil && (len(in.arrivals) > 0 || len(in.pushed) > 0 && !e.crowded() && !e.stopped)
}

func (e *engine[S]) crowded() bool {
	in, size := &e.input, e.policy.BatchSize
	// A record keeps its key in the cache until it is committed.
	pinning := e.cache.bytes > e.share() && in.fed-e.pending.committed >= uint64(max(maxLoad, 2*size))
	return in.fed-in.taken >= uint64(max(maxQueued, 2*size)) || in.loadedBytes >= max(maxQueuedBytes, size<<10) || pinning
}

// lingering reports whether the loaded records are to wait for more.
func (e *engine[S]) lingering() bool {
	in := &e.input
	if e.policy.BatchLinger == 0 || len(in.loaded) == 0 || in.fed-in.taken >= uint64(e.policy.BatchSize) || e.crowded() {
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
		if len(e.input.arrivals) > 0 {
			e.input.err = e.loadArrival()
		} else {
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
	cells := make([]*cell[S], len(a.messages))
	for i, m := range a.messages {
		cells[i] = e.cell(m.Key, &missing)
	}
	err := e.loadStates(missing)
	e.mu.Lock()
	e.input.arriving--
	if err == nil {
		a.admit(cells)
		e.startWorker()
		if e.pending.steps > 0 {
			e.requestCommit()
		}
	}
	return err
}

func (e *engine[S]) loadPushed() error {
	in := &e.input
	feeds, size := in.pushed, in.pushedBytes
	in.pushed = nil
	e.mu.Unlock()
	rest, err := e.loadFeeds(feeds)
	e.mu.Lock()
	hadRoom := in.hasRoom()
	in.pushed, in.pushedBytes = slices.Concat(rest, in.pushed), in.pushedBytes-size+sizeOf(rest)
	if !hadRoom && in.hasRoom() {
		e.host.OnRoom()
	}
	return err
}

// loadFeeds gives the workers some records after one load, and returns the rest.
func (e *engine[S]) loadFeeds(feeds []Feed) ([]Feed, error) {
	var missing []*cell[S]
	var loaded []*feed[S]
	in := &e.input
	fed, bytes := in.fed, 0
	for len(feeds) > 0 && fed-in.fed < maxQueued && !e.enough(missing) {
		b, rest := e.resolve(feeds[0], fed, &missing)
		feeds = feeds[1:]
		if len(rest) > 0 {
			feeds = slices.Concat([]Feed{b.split(len(b.cells), rest)}, feeds)
		}
		b.size = len(b.Records)
		loaded, fed, bytes = append(loaded, b), fed+uint64(b.Count), bytes+b.size
	}
	if err := e.loadStates(missing); err != nil {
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
	in.loaded, in.fed, in.loadedBytes = append(in.loaded, loaded...), fed, in.loadedBytes+bytes
	e.startWorker()
	return feeds, nil
}

func (e *engine[S]) enough(missing []*cell[S]) bool { return len(missing) >= maxLoad && !e.whole }

// resolve finds each record's cell until enough are missing, and returns the
// records that it did not get to. A cell stays in the cache until its record is
// committed; fed records come before the feed.
func (e *engine[S]) resolve(from Feed, fed uint64, missing *[]*cell[S]) (*feed[S], wire.Records) {
	b := &feed[S]{Feed: from, cells: make([]*cell[S], from.Count)}
	var r wire.Record
	i := 0
	for ; !e.enough(*missing) && from.Records.Next(&r); i++ {
		if len(r.Ext) > 0 && b.Filter.drops(r.Ext, b.End.Count) {
			continue
		}
		c, end := e.cell(r.Key, missing), fed+uint64(i)+1
		c.wanted, b.cells[i] = end, c
		if len(r.Ext) == 0 {
			continue
		}
		if id := r.Ext.IdempotencyKey(); id != "" {
			seen := wire.Seen{ID: b.try(i).ID, Key: c.key, Member: wire.SeenMember(c.key, id), At: r.Ext.Time(b.Appended)}
			b.claims = append(b.claims, claim{Seen: seen, index: i, end: end})
		}
	}
	b.cells = b.cells[:i]
	return b, from.Records
}

// takeFresh gives w the next records whose keys are free, and parks the others. It reports whether it has
// stopped for parked records that the next batch can take, which could else grow faster than they run.
func (e *engine[S]) takeFresh(w *worker[S]) (yielded bool) {
	for spare := e.policy.BatchSize / 32; !yielded && w.room > 0 && len(e.input.loaded) > 0 && !e.blocked() && !e.full(); {
		call := w.spare()
		c := e.advance(e.input.loaded[0], call)
		switch late := c != nil && e.timers.count > 0 && e.afterTimer(c, call); {
		case c == nil:
		case (len(call.ext) > 0 || len(c.deferred) > 0) && e.deferCall(c, call):
		case late || !w.mayAdd(c):
			e.enqueue(e.park(c, call.message(c.key)))
			if c.ready || c.part != nil && c.part.batch == w.Batch {
				yielded, spare = spare == 0, spare-1
			}
		default:
			w.add(c)
			w.room--
		}
		if e.timers.ahead {
			e.reachMark()
		}
	}
	if e.blocked() {
		e.hurryWaiting()
	}
	return yielded
}

// mayAdd reports whether no earlier record of a key waits or runs outside b.
func (b *Batch[S]) mayAdd(c *cell[S]) bool {
	p := c.part
	if p == nil {
		return len(c.queue) == 0
	}
	return p.batch == b && p.parked == len(c.queue) && p.records != c.limit
}

// advance moves the checkpoint over b's next record, which it puts into call.
func (e *engine[S]) advance(b *feed[S], call *Call) (c *cell[S]) {
	in, changes := &e.input, &e.pending.changes
	if b.next == 0 {
		changes.Lost += b.Lost
		changes.Last = b.End
		e.timers.frame = wire.MicrosOf(b.Appended)
		e.timers.clock = max(e.timers.clock, e.timers.frame)
	}
	var r wire.Record
	if b.Records.Next(&r) {
		c = b.cells[b.next]
		if c != nil {
			try := b.try(b.next)
			call.id, call.attempts, call.appended = try.ID, try.Attempts, b.Appended
			call.value, call.ext = r.Value, r.Ext
		}
		if len(b.claims) > 0 && b.claims[0].index == b.next {
			b.claims[0].enter(changes)
			b.claims = b.claims[1:]
		}
		b.next++
		in.taken++
		e.search.taken++
	}
	e.pending.steps++
	changes.Checkpoint.Count = b.End.Count - uint64(b.Count-b.next+b.beyond)
	if len(b.Records) == 0 {
		if b.beyond == 0 {
			changes.Checkpoint = b.End
		}
		if e.policy.Timed && b.Count > 0 {
			changes.Arrivals = append(changes.Arrivals, wire.Arrival{At: r.Ext.Time(b.Appended), Records: b.Count})
		}
		in.loaded[0], in.loaded, in.loadedBytes = nil, in.loaded[1:], in.loadedBytes-b.size
		e.startLoader()
	}
	return c
}
