package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// A failure is blamed on a record only if that was alone: in its batch if all of
// that failed, or else in its key's part. So after any failure the batch or the part
// has one record, and twice as many after each success.

// A recordError is a failure of a whole batch that one of its records has caused.
type recordError struct{ error }

func (e recordError) Unwrap() error { return e.error }

// A batchBackoff is what follows when whole batches fail.
type batchBackoff struct {
	// limit is the size of the next batch, or 0 if it is not limited.
	limit int
	// failures were nobody's fault, and came in a row. Each is followed by a pause.
	failures int
	reason   string
	pausing  bool
}

// failBatch enters a call that has failed as a whole.
func (e *engine[S]) failBatch(w *worker[S], err error) {
	e.endCall(w)
	caused := isPermanent(err) || errors.As(err, new(recordError))
	if !e.cfg.Batched || caused && len(w.calls) == 1 && len(w.parts) == 1 {
		first := w.parts[0]
		first.cell.alone = e.cfg.Batched
		if isPermanent(err) { // which may rest on a failed read
			err = cmp.Or(first.failure, err)
		}
		e.fail(first, err)
		return
	}
	cells := make([]*cell[S], len(w.parts))
	for i, p := range w.parts {
		e.parkPart(p)
		e.unready(p.cell)
		cells[i], p.cell.part, p.cell.ready = p.cell, nil, true
	}
	e.parking.ready = append(cells, e.parking.ready...)
	e.pending.changes.Failed++
	e.pending.needed, e.backoff.limit = true, 1
	if !caused {
		e.pause(err)
	}
}

// pause backs the whole shard off.
func (e *engine[S]) pause(err error) {
	b := &e.backoff
	b.reason = "the handler has failed a whole batch: " + firstLine(err)
	e.pending.changes.BatchFailure = b.reason
	if b.pausing {
		return
	}
	b.failures, b.pausing = b.failures+1, true
	e.cfg.Scheduler.AfterFunc(e.policy.Pause(b.failures, err), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		b.pausing = false
		e.startWorker()
		e.changed.Broadcast()
	})
}

func firstLine(err error) string {
	text := []rune(err.Error())
	if end := slices.Index(text, '\n'); end >= 0 {
		text = text[:end]
	}
	return string(text[:min(len(text), 300)])
}

// growBatch follows a success while the size of batches is limited.
func (e *engine[S]) growBatch() {
	b := &e.backoff
	b.limit, b.failures, b.reason = 2*b.limit, 0, ""
	if b.limit >= e.policy.BatchSize {
		b.limit = 0
	}
}

// fail enters a key's part that has failed.
func (e *engine[S]) fail(part *part[S], err error) {
	e.parkPart(part)
	e.failFirst(part.cell, part.records, err)
}

// failFirst enters that the first so many records of a key's queue have failed together.
func (e *engine[S]) failFirst(c *cell[S], records int, err error) {
	c.part, c.limit, c.awaited, e.pending.needed = nil, 1, true, true
	if e.cfg.Batched && errors.Is(err, context.DeadlineExceeded) {
		c.alone = true // or the other keys of its batch would wait out each retry
	}
	e.pending.steps++
	e.pending.changes.Failed++
	switch {
	case records == 1:
		e.blame(c.queue[0], err)
	case isPermanent(err) || e.competing:
		e.resume(c)
	default:
		e.retryLater(c, e.policy.Pause(1, err))
	}
}

// blame counts an attempt of the first of a key's queue.
func (e *engine[S]) blame(p *parked[S], err error) {
	p.Fail(err, e.cfg.Scheduler.Now())
	switch verdict := e.policy.Judge(p.Attempts, err); {
	case p.dropped:
		e.unpark(p.cell)
		e.resume(p.cell)
	case verdict == Skip:
		e.skip(p)
	default:
		if verdict == Hold {
			e.hold(p)
		}
		e.touch(p)
		e.retryLater(p.cell, e.policy.Pause(p.Attempts, err))
	}
}

// skip gives up on p and lets its key go on.
func (e *engine[S]) skip(p *parked[S]) {
	p.Held, p.cell.alone = false, false
	e.pending.changes.Dead = append(e.pending.changes.Dead, p.Message)
	e.pending.changes.Growth += p.size()
	e.unpark(p.cell)
	e.resume(p.cell)
}

// hold lists p as dead and keeps its key waiting.
func (e *engine[S]) hold(p *parked[S]) {
	if !p.Held {
		p.Held = true
		e.pending.changes.Held = append(e.pending.changes.Held, p.Message)
		e.touch(p)
	}
	e.parking.held[p.ID] = p
}

func (e *engine[S]) retryLater(c *cell[S], pause time.Duration) {
	e.unready(c)
	this := c.backoffs
	e.cfg.Scheduler.AfterFunc(pause, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if c.backoffs == this {
			e.resume(c)
			e.startWorker()
		}
	})
}
