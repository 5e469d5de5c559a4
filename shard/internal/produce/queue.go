package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// maxEntries bounds how long one append to the plain stream holds Redis up.
	maxEntries = 1000
	// A queue sends batches in one round until they have maxInFlight bytes.
	maxInFlight = 16 * wire.FrameSize
	// After a round that took longer than slowRound it sends fewer, to stay within the client's time-outs.
	slowRound = time.Second
)

// A batch is the records of one append. Once sent it never changes.
type batch struct {
	frame       wire.Builder
	places      []wire.ID // the positions of the frame's records
	entries     [][]string
	first, last wire.ID
	count, size int
	call        *store.Call // once it is sent
	sealed      wire.Frame
}

func (b *batch) full() bool { return b.size >= wire.FrameSize || len(b.entries) >= maxEntries }

// seal returns the batch's frame, or nil if it has entries. It writes only the first time, since the frame may be in flight.
func (b *batch) seal() wire.Frame {
	if b.entries == nil && b.sealed == nil {
		b.sealed = b.frame.Seal()
	}
	return b.sealed
}

// spare holds batches that are stored, for their memory.
var spare = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) recycle() {
	if b.size < 2*wire.FrameSize {
		b.frame.Reset()
		*b = batch{frame: b.frame, places: b.places[:0]}
		spare.Put(b)
	}
}

type state int

const (
	ready      state = iota // sends its first batches, if it has any
	backingOff              // sends those again after a pause
	sealed                  // waits for the sender to move to the next generation
)

// A queue is the state machine that appends to one shard, or to the plain
// stream. Its sender's mutex guards it.
type queue struct {
	sender *Sender
	shard  int
	target store.Target
	handle *round.Handle // nil until it has a record

	state   state
	batches []*batch
	bytes   int
	// A round has up to window batches, or one. It leaves out the first skip, which Redis is known to have.
	window, skip int
	// stored is the producer's mark, as Redis acknowledged it at storedAt.
	stored   wire.ID
	storedAt time.Time
	// told is the mark as NewMarks last gave it.
	told wire.ID

	// These describe the appends that have failed in a row.
	backoff round.Backoff
	failing time.Time
	err     error
}

// holds reports whether a record up to this position is yet to be stored.
func (q *queue) holds(at wire.ID) bool {
	return len(q.batches) > 0 && q.batches[0].first.Compare(at) <= 0
}

// open returns the batch for the record at a position, or nil if that is stored. Records
// of one position share a batch, since a mark cannot lie between them.
func (q *queue) open(at wire.ID) *batch {
	if at.Compare(q.stored) <= 0 {
		q.sender.counts.Skipped += q.tally(1)
		return nil
	}
	if n := len(q.batches); n > 0 && q.batches[n-1].call == nil && (!q.batches[n-1].full() || q.batches[n-1].last == at) {
		return q.batches[n-1]
	}
	b, _ := spare.Get().(*batch)
	b.first, q.batches = at, append(q.batches, b)
	if q.handle == nil {
		q.handle = q.sender.loop.Add(q, q.sender.mu, q.target.Key())
	}
	q.handle.Wake()
	return b
}

func (q *queue) grow(b *batch, at wire.ID, size int) {
	b.last, b.count, b.size = at, b.count+1, b.size+size
	q.bytes, q.sender.buffered = q.bytes+size, q.sender.buffered+size
	if b.full() {
		q.handle.Hurry()
	}
}

// tally returns n records as Counts has them, so one in both forms once.
func (q *queue) tally(n int) int64 {
	if q.shard == store.Plain && q.sender.Frames {
		return 0
	}
	return int64(n)
}

// Next implements [round.Machine].
func (q *queue) Next(r *round.Round) time.Time {
	s := q.sender
	switch {
	case s.failure != nil || s.withheld || len(q.batches) == 0:
	case q.state == sealed:
		s.findSuccessor(r)
	case q.state == backingOff && r.Now.Before(q.backoff.Until):
		if store.OutOfMemory(q.err) {
			s.makeRoom(r)
		}
		return q.backoff.Until
	default:
		q.send(r)
	}
	return time.Time{}
}

// send makes an append for each of the first batches. Each moves the mark on from
// the one before, so Redis takes them only in order.
func (q *queue) send(r *round.Round) {
	s, from, began := q.sender, q.stored, r.Now
	if q.skip > 0 {
		from = q.batches[q.skip-1].last
	}
	for i, size := q.skip, 0; ; i++ {
		b := q.batches[i]
		b.call = q.target.Append(store.Move{Producer: s.Producer, From: from, To: b.last, Keep: s.Keep, Fence: s.fence, MaxLen: s.MaxLen}, b.seal(), b.entries)
		from, size = b.last, size+b.size
		if size >= maxInFlight || i+1-q.skip >= q.window || i+1 == len(q.batches) {
			r.Send(b.call, func(now time.Time) { q.receive(i+1, began, now) })
			return
		}
		r.Send(b.call, func(time.Time) {})
	}
}

// receive enters the outcomes of a round that ended with so many batches.
func (q *queue) receive(end int, began, now time.Time) {
	s := q.sender
	defer s.announce()
	sent := end - q.skip
	stored, err := q.outcome(end)
	q.window = 2 * sent
	if now.Sub(began) > slowRound || err != nil && store.Classify(err) == store.Transient {
		q.window = sent / 2
	}
	// A longer round may have got further before it failed. The repeat of its last append waits for any replicas.
	if moved, ok := errors.AsType[store.MovedError](err); ok {
		if skip := max(0, q.sentUpTo(moved.Position())); skip != q.skip {
			q.skip, err = skip, nil
		}
	}
	for range stored {
		q.pop(now).recycle()
	}
	switch {
	case err == nil:
		if len(q.batches) > 0 && (q.batches[0].full() || q.holds(s.urgent)) {
			q.handle.Hurry()
		}
	case q.shard != store.Plain && (errors.Is(err, store.ErrSealed) || errors.Is(err, store.ErrLost)):
		q.state, q.err = sealed, err // a generation that all have left is deleted
	default:
		q.fail(err, now)
	}
}

// outcome returns how many batches are stored, and why the next is not. An append finds the mark
// elsewhere when an earlier one has failed, or on a repeat when a later one has not. So that counts only if all do.
func (q *queue) outcome(end int) (stored int, err error) {
	for i, b := range q.batches[q.skip:end] {
		outcome := q.target.Outcome(b.call)
		if outcome == nil {
			stored, err = q.skip+i+1, nil
		} else if _, moved := errors.AsType[store.MovedError](outcome); !moved {
			err = cmp.Or(err, outcome)
		}
	}
	if stored == 0 && err == nil {
		err = q.target.Outcome(q.batches[q.skip].call)
	}
	return stored, err
}

// sentUpTo returns the index of the batch whose append has left a mark, or -1.
func (q *queue) sentUpTo(mark wire.ID) int {
	return slices.IndexFunc(q.batches, func(b *batch) bool { return b.call != nil && b.last == mark })
}

// pop removes the first batch, which is stored.
func (q *queue) pop(now time.Time) *batch {
	b, s := q.batches[0], q.sender
	q.batches, q.skip = append(q.batches[:0], q.batches[1:]...), 0
	q.state, q.stored, q.storedAt, q.backoff, q.err = ready, b.last, now, round.Backoff{}, nil
	q.bytes, s.buffered, s.counts.Stored = q.bytes-b.size, s.buffered-b.size, s.counts.Stored+q.tally(b.count)
	return b
}

func (q *queue) fail(err error, now time.Time) {
	s, class := q.sender, store.Classify(err)
	if q.backoff.Failures == 0 || store.Classify(q.err) == store.Backpressure {
		q.failing = now
	}
	q.state, q.err = backingOff, err
	q.backoff.Fail(now)
	switch moved, ok := errors.AsType[store.MovedError](err); {
	case ok:
		s.fail(q.checkMark(moved.Position(), now))
	case class == store.Fatal || errors.Is(err, store.ErrRewound):
		s.fail(err)
	case class != store.Backpressure && now.Sub(q.failing) >= s.Patience:
		s.fail(fmt.Errorf("gave up after %v: %w", s.Patience, err))
	default:
		s.Retrier.Warn("publishing has to wait", zap.String("topic", s.topic.Name), zap.Error(err))
	}
}

// checkMark explains a mark that Redis has at another position than q does.
func (q *queue) checkMark(mark wire.ID, now time.Time) error {
	switch keep := q.sender.Keep; {
	case mark.Compare(q.stored) > 0:
		return fmt.Errorf("another process is publishing the same source: %w", store.MovedError{Mark: mark.String()})
	case mark == wire.ID{} && keep > 0 && now.Sub(q.storedAt) > keep-time.Hour:
		q.stored = mark // it expired while the queue was idle
		return nil
	}
	where := fmt.Sprintf("shard %d", q.shard)
	if q.shard == store.Plain {
		where = "the plain stream"
	}
	return fmt.Errorf("%w: Redis no longer has records that it acknowledged for %s, as after a failover or a restart: %w",
		store.ErrLost, where, store.MovedError{Mark: mark.String()})
}

// makeRoom has a full server drop what is kept only for replay, or it would stay full.
func (s *Sender) makeRoom(r *round.Round) {
	if r.Now.Before(s.trimAt) {
		return
	}
	t := s.topic
	s.trimAt = r.Now.Add(100 * time.Millisecond)
	r.Start(func(ctx context.Context) { _ = t.Trim(ctx, true) }, func(time.Time) {}) // the append is retried, and reports
}
