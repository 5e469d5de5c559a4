package engine

import "time"

// A handler that works on many keys at once, and keeps their time itself, paces its batch. It finishes
// the keys one by one, and the shard's next batch begins as soon as it has room for that.

// A pacer is a worker of any state.
type pacer interface {
	pace(hasRoom func() bool) (stopping <-chan struct{})
	finish(key *effects, done, failed int, err error)
}

// Pace makes the call's batch a paced one. It returns a channel that is closed once no more work is to begin.
func (c *Call) Pace(hasRoom func() bool) (stopping <-chan struct{}) { return c.env.pacer.pace(hasRoom) }

// Finish takes the call's key out of its paced batch. So many of its records are done, and unless
// err is nil so many after those have failed with that. Any others come again.
func (c *Call) Finish(done, failed int, err error) { c.env.pacer.finish(c.effects, done, failed, err) }

func (w *worker[S]) pace(hasRoom func() bool) <-chan struct{} {
	w.engine.mu.Lock()
	defer w.engine.mu.Unlock()
	w.hasRoom = hasRoom
	for i, p := range w.parts {
		p.place = i
	}
	return w.engine.stopping
}

// A batch that waits while the handler finishes others' keys commits every beat, so that its shard does not pass for stalled.
const beat = 2 * time.Second

// watchPaced stands in for the time-out and for patience.
func (w *worker[S]) watchPaced(now time.Time) {
	e := w.engine
	w.slow = w.slow || now.Sub(w.since) >= patience
	if finished := e.cfg.finished.Load(); now.Sub(w.since) >= beat && now.Sub(e.pool.beatAt) >= beat && finished != e.pool.beatOf {
		e.pool.beatAt, e.pool.beatOf = now, finished
		e.pending.steps++
	}
	if w.hasRoom() {
		e.noteSlow(w)
	}
}

// keepsPace reports whether w is in a paced call that is not overdue.
func (w *worker[S]) keepsPace() bool {
	return w.hasRoom != nil && (w.since.IsZero() || w.engine.cfg.Scheduler.Now().Sub(w.since) < patience)
}

func (w *worker[S]) finish(key *effects, done, failed int, err error) {
	e := w.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if w.abandoned {
		return
	}
	p := w.remove(key.place)
	c := p.cell
	if p.failure == nil && done > 0 {
		p.failure = e.cfg.Codec.check(p.state)
	}
	if p.failure != nil {
		done, failed, err = 0, max(done, 1), p.failure
	}
	if done < p.records {
		e.parkPart(p)
		p.shorten(done)
	}
	w.finished.records, w.finished.bytes = w.finished.records+done, w.finished.bytes+p.size
	if done > 0 {
		e.cfg.finished.Add(1)
		p.rowCache = nil
		e.succeed(p)
	}
	c.part = nil
	if err != nil {
		e.unready(c)
		e.failFirst(c, failed, err)
	} else {
		e.resume(c)
	}
	if w.slow {
		e.startWorker()
		e.requestCommit()
	}
}

// remove takes a part out of b, and keeps its memory for the next batch.
func (b *Batch[S]) remove(place int) *part[S] {
	p, last := b.parts[place], len(b.parts)-1
	b.parts[place], b.parts[last] = b.parts[last], p
	b.parts[place].place, b.parts = place, b.parts[:last]
	return p
}

// shorten leaves a part that is parked its first so many records.
func (p *part[S]) shorten(records int) {
	p.last, p.records, p.parked = p.first, records, records
	for range records - 1 {
		p.last = p.batch.calls[p.last].next
	}
}
