package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/room"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// maxEntries and maxBatch bound how long one append holds Redis up.
	maxEntries, maxBatch = 1000, 1 << 20
	// A queue sends batches in one round until they have maxInFlight bytes.
	maxInFlight = 8 << 20
	// After a round that took longer than slowRound it sends less, to stay within the client's time-outs.
	slowRound = time.Second
)

// A batch is the records of one append. Once it is sent it takes no more.
type batch struct {
	frames      *log.Batch
	entries     [][]string
	first, last wire.ID
	count, size int
	full        bool
	call        *resp.Call // once it is sent
}

// A queue is the state machine that appends to one slot, or to the plain stream. Its sender's mutex guards it.
type queue struct {
	sender  *Sender
	slot    topology.Slot
	isPlain bool
	handle  *round.Handle // nil until it has a record

	batches []*batch
	bytes   int
	// A round ends with the batch that brings it to window bytes. It leaves out the first skip, which Redis is known to have.
	window, batchSize, skip int
	// stored is the producer's mark, as Redis acknowledged it at storedAt.
	stored   wire.ID
	storedAt time.Time

	// These describe the appends that have failed in a row.
	backoff round.Backoff
	failing time.Time
	err     error
	mending bool
}

// A batch of worthARound records, and a few for each shard, costs Redis little for each.
const worthARound = 64

// holds reports whether a record up to this position is yet to be stored.
func (q *queue) holds(at wire.ID) bool {
	return len(q.batches) > 0 && q.batches[0].first.Compare(at) <= 0
}

// open returns the batch for the record at a position, or nil if that is stored. Records
// of one position share a batch, since a mark cannot lie between them.
func (q *queue) open(at wire.ID) *batch {
	if at.Compare(q.stored) <= 0 {
		q.sender.counts.Skipped++
		return nil
	}
	if n := len(q.batches); n > 0 && q.batches[n-1].call == nil && (!q.batches[n-1].full || q.batches[n-1].last == at) {
		return q.batches[n-1]
	}
	b := &batch{first: at}
	if !q.isPlain {
		b.frames = log.NewBatch(q.slot.Open(), q.sender.source)
	}
	q.batches = append(q.batches, b)
	if q.handle == nil {
		q.handle = q.sender.loop.Add(q, q.sender.mu, q.slot.MetaKey())
	}
	q.handle.Wake()
	return b
}

func (q *queue) grow(b *batch, at wire.ID, size int) {
	b.last, b.count, b.size = at, b.count+1, b.size+size
	q.bytes, q.sender.buffered = q.bytes+size, q.sender.buffered+size
	if b.size >= q.batchSize || len(b.entries) >= maxEntries {
		b.full = true
		q.handle.Hurry()
	} else if b.count%worthARound == 0 && b.count >= 4*q.slot.Open().Count() && !q.sender.Lingers {
		q.handle.Hasten()
	}
}

// Next implements [round.Machine].
func (q *queue) Next(r *round.Round) time.Time {
	switch s := q.sender; {
	case s.failure != nil || s.withheld || len(q.batches) == 0 || q.mending:
	case r.Now.Before(q.backoff.Until):
		return q.backoff.Until
	default:
		q.send(r)
	}
	return time.Time{}
}

// send makes an append for each of the first batches. Each moves the mark on from
// the one before, so Redis takes them only in order.
func (q *queue) send(r *round.Round) {
	s, began, open := q.sender, r.Now, q.slot.Open()
	move := log.Move{Producer: s.Producer, To: q.stored, Keep: s.Keep, Mover: s.isMover, Witness: s.witness}
	if q.skip > 0 {
		move.To = q.batches[q.skip-1].last
	}
	for i, size := q.skip, 0; ; i++ {
		b := q.batches[i]
		move.From, move.To, size = move.To, b.last, size+b.size
		if q.isPlain {
			b.call = s.Entries.Append(open, move, b.entries)
		} else {
			b.frames = b.frames.For(open)
			b.call = s.Frames.Append(open, move, b.frames)
		}
		if size >= q.window || i+1 == len(q.batches) {
			r.Send(b.call, func(now time.Time) { q.receive(i+1, size, began, now) })
			return
		}
		r.Send(b.call, func(time.Time) {})
	}
}

// receive enters the outcomes of a round that ended with so many batches, and had so many bytes.
func (q *queue) receive(end, size int, began, now time.Time) {
	s := q.sender
	defer s.changed.Broadcast()
	stored, err := q.outcome(end)
	q.window = min(max(q.window, 2*size), maxInFlight)
	if now.Sub(began) > slowRound || !resp.Answered(q.batches[end-1].call.Err) {
		q.window = min(size/2, size-q.batches[end-1].size) // at least one batch less
	}
	// A batch cannot be divided, so it is no larger than a round that has got through.
	q.batchSize = min(max(q.window/2, wire.FrameSize), maxBatch)
	// A longer round may have got further before it failed. The repeat of its last append waits for any replicas.
	if moved, ok := errors.AsType[fault.MovedError](err); ok {
		if skip := max(0, q.sentUpTo(moved.Mark)); skip != q.skip {
			q.skip, err = skip, nil
		}
	}
	for range stored {
		q.pop(now)
	}
	switch {
	case room.Mendable(err):
		q.mend(err)
	case err != nil:
		q.fail(err, now)
	case len(q.batches) > 0 && (q.batches[0].full || q.holds(s.urgent)):
		q.handle.Hurry()
	}
}

// outcome returns how many batches are stored, and why the next is not. An append finds the mark
// elsewhere when an earlier one has failed, or on a repeat when a later one has not. So that counts only if all do.
func (q *queue) outcome(end int) (stored int, err error) {
	for i, b := range q.batches[q.skip:end] {
		outcome := b.call.Outcome()
		if outcome == nil {
			stored, err = q.skip+i+1, nil
		} else if !fault.Is[fault.MovedError](outcome) {
			err = cmp.Or(err, outcome)
		}
	}
	if stored == 0 && err == nil {
		err = q.batches[q.skip].call.Outcome()
	}
	if q.isPlain {
		err = plain.ExplainType(q.slot.Topic.Name, err)
	}
	return stored, err
}

// sentUpTo returns the index of the batch whose append has left a mark, or -1.
func (q *queue) sentUpTo(mark wire.ID) int {
	return slices.IndexFunc(q.batches, func(b *batch) bool { return b.call != nil && b.last == mark })
}

// pop removes the first batch, which is stored.
func (q *queue) pop(now time.Time) {
	b, s := q.batches[0], q.sender
	q.batches, q.skip = slices.Delete(q.batches, 0, 1), 0
	q.stored, q.storedAt, q.backoff, q.err = b.last, now, round.Backoff{}, nil
	q.bytes, s.buffered, s.counts.Stored = q.bytes-b.size, s.buffered-b.size, s.counts.Stored+int64(b.count)
	if b.frames != nil {
		b.frames.Recycle()
	}
}

// mend follows a reshard, or makes room. If that has worked, the first retry comes at once.
func (q *queue) mend(failure error) {
	q.mending = true
	var err error
	q.handle.Start(func(ctx context.Context) { err = room.Mend(ctx, q.slot, failure) }, func(now time.Time) {
		defer q.sender.changed.Broadcast()
		q.mending = false
		if err != nil || q.backoff.Failures > 1 && errors.Is(failure, fault.ErrStale) {
			q.fail(cmp.Or(err, failure), now)
			return
		}
		q.backoff.Failures++
		q.handle.Hurry()
	})
}

func (q *queue) fail(err error, now time.Time) {
	s, class := q.sender, fault.Classify(err)
	if q.err == nil || fault.Classify(q.err) == fault.Backpressure {
		q.failing = now
	}
	q.err = err
	q.backoff.Fail(now)
	switch moved, ok := errors.AsType[fault.MovedError](err); {
	case ok:
		s.fail(q.checkMark(moved.Mark, now))
	case class == fault.Fatal || errors.Is(err, fault.ErrRewound):
		s.fail(err)
	case class != fault.Backpressure && now.Sub(q.failing) >= s.Patience:
		s.fail(fmt.Errorf("gave up after %v: %w", s.Patience, err))
	default:
		s.Retrier.Note(err, now)
		s.Retrier.Warn("publishing has to wait", zap.String("topic", s.topic.Name), zap.Error(err))
	}
}

// checkMark explains a mark that Redis has at another position than q does.
func (q *queue) checkMark(mark wire.ID, now time.Time) error {
	switch keep := q.sender.Keep; {
	case mark.Compare(q.stored) > 0:
		return fmt.Errorf("another process is publishing the same source: %w", fault.MovedError{Mark: mark})
	case mark == wire.ID{} && keep > 0 && now.Sub(q.storedAt) > keep-time.Hour:
		q.stored = mark // it expired while the queue was idle
		return nil
	}
	return fmt.Errorf("%w: Redis no longer has records that it acknowledged, as after a failover or a restart: %w", fault.ErrLost, fault.MovedError{Mark: mark})
}
