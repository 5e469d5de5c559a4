package move

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// window is how many bytes of an outbox are read ahead.
const window = 16 * wire.FrameSize

// An outbox is the source of what a group has emitted to another topic, in one slot. A record's position is its ID.
// A step is confirmed by a commit, which finds it in the stream and waits for any replicas, and only then sent.
type outbox struct {
	cfg      *Config
	follower *follow.Follower
	token    string
	// to has the name and the incarnation of the destination.
	to, incarnation string

	turn    sched.Mutex // guards the session and the marks
	session *task.Session
	marks   log.Marks

	mu      sync.Mutex
	stream  *follow.Subscription
	entries []log.Entry
	bytes   int
	end     error
	changed sched.Cond
}

func (o *outbox) Begin(ctx context.Context, found log.Marks, _ wire.ID) (trouble string, err error) {
	stream, at := o.session.Stream(), o.session.Checkpoint
	if incarnation, marks, _ := strings.Cut(o.session.Marks, " "); incarnation == o.incarnation {
		o.marks = log.ParseMarks(marks)
	}
	head, err := log.ReadHead(ctx, stream.Slot)
	if err != nil {
		return "", err
	}
	if from, behind := found.Behind(o.marks); behind {
		again, err := log.Seek(ctx, head, []log.Stream{stream}, 0, from)
		if err == nil { // the search passes over what has been trimmed meanwhile
			head, err = log.ReadHead(ctx, stream.Slot)
		}
		if err != nil {
			return "", err
		}
		if again[0].Bytes <= at.Bytes {
			at = again[0]
		}
		if head.Trimmed().ID.Compare(from) > 0 {
			trouble = "the destination has gone back, and the outbox may no longer have the records that it lost"
		}
	}
	for i, mark := range found {
		if i < len(o.marks) && mark.Compare(o.marks[i]) <= 0 || mark == (wire.ID{}) {
			continue
		}
		if has, err := log.Has(ctx, head, stream, mark); err != nil {
			return "", err
		} else if !has {
			trouble = "the outbox has gone back, so the destination may get some records twice, or has some that were undone"
		}
	}
	o.stream = o.follower.Follow(stream.Reader(at), o)
	o.stream.Resume()
	return trouble, nil
}

func (o *outbox) close() {
	if o.stream != nil {
		o.stream.Stop()
	}
}

// HasRoom implements [follow.Sink].
func (o *outbox) HasRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes < window
}

// Push implements [follow.Sink].
func (o *outbox) Push(entries []log.Entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range entries {
		o.entries, o.bytes = append(o.entries, e), o.bytes+len(e.Records)+wire.EntryCost
	}
	o.changed.Broadcast()
}

// OnNews implements [follow.Sink].
func (o *outbox) OnNews() {}

// End implements [follow.Sink].
func (o *outbox) End(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.end = err
	o.changed.Broadcast()
}

func (o *outbox) Fetch(ctx context.Context) ([]log.Entry, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.entries) == 0 {
		if err := cmp.Or(o.end, ctx.Err()); err != nil {
			return nil, err
		}
		o.changed.Wait(ctx, o.cfg.Retrier.Scheduler, &o.mu)
	}
	if o.bytes >= window {
		o.stream.Resume()
	}
	entries := o.entries
	o.entries, o.bytes = nil, 0
	return entries, nil
}

// inTurn runs what uses the session, and repeats it while Redis is away.
func (o *outbox) inTurn(ctx context.Context, f func() error) error {
	release, err := o.turn.Acquire(ctx, o.cfg.Retrier.Scheduler)
	if err != nil {
		return err
	}
	defer release()
	if ctx.Err() != nil { // a commit that was cut short may have landed
		return ctx.Err()
	}
	return o.cfg.Retrier.Do(ctx, f)
}

// store commits some changes, with the marks as they then are.
func (o *outbox) store(ctx context.Context, ch *wire.Changes, c checkpoint) error {
	call := o.session.Move(ch, o.incarnation+" "+c.marks.String(), c.expect)
	o.session.Topic.Client.Exchange(ctx, call)
	if err := task.CommitOutcome(call, 0); err != nil {
		return err
	}
	o.marks = c.marks
	o.session.Committed(ch, call)
	return nil
}

func (o *outbox) Put(ctx context.Context, entries []log.Entry, to *produce.Sender, witnessed bool) (last wire.ID, err error) {
	var witness log.Witness
	err = o.inTurn(ctx, func() error {
		confirm := wire.Changes{Checkpoint: o.session.Checkpoint, Last: entries[len(entries)-1].End, Progress: true}
		err := o.store(ctx, &confirm, checkpoint{marks: o.marks, expect: func(*resp.Call) {}})
		if witnessed {
			witness = o.session.Witness()
		}
		return err
	})
	if err != nil {
		return last, err
	}
	for _, e := range entries {
		if e.Count > 0 {
			last = wire.ID{Major: e.First.Major, Minor: e.First.Minor + uint64(e.Count) - 1}
		}
	}
	to.Put(recordsOf(entries, o.session.Topic.AsOutput().Kind == wire.ToStream), witness)
	return last, nil
}

func recordsOf(entries []log.Entry, asFields bool) iter.Seq[*produce.Record] {
	return func(yield func(*produce.Record) bool) {
		var next produce.Record
		for _, e := range entries {
			for r := (wire.Record{}); e.Count > 0; {
				next.At, _, _ = e.Next(&r)
				next.Key, next.Value, next.Ext = unsafe.String(unsafe.SliceData(r.Key), len(r.Key)), r.Value, r.Ext // a frame never changes
				if asFields {
					next.Fields = wire.DecodeFields(r.Value)
				}
				if !yield(&next) {
					return
				}
			}
		}
	}
}

func (o *outbox) Commit(ctx context.Context, steps [][]log.Entry, c checkpoint) error {
	return o.inTurn(ctx, func() error {
		ch, passed := wire.Changes{Checkpoint: o.session.Checkpoint, Progress: true}, len(steps) == 0
		for _, e := range slices.Concat(steps...) {
			passed = e.End.Bytes >= o.session.Checkpoint.Bytes
			if e.End.Bytes > o.session.Checkpoint.Bytes {
				ch.Checkpoint, ch.Handled = e.End, ch.Handled+e.Count
			}
			ch.Lost += e.Lost
		}
		if !passed && ch.Lost == 0 {
			return nil
		}
		removed := ch.Lost
		ch.Lost += uint64(c.lost)
		if err := o.store(ctx, &ch, c); err != nil {
			return err
		}
		if removed > 0 {
			o.cfg.Retrier.Log.Error("data was lost: records were removed from the outbox", zap.String("destination", o.to), zap.Uint64("records", removed))
		}
		return nil
	})
}

func (o *outbox) Check(ctx context.Context) error {
	return o.inTurn(ctx, func() error {
		c := o.session.NewVerify()
		o.session.AddVerify(c)
		o.session.Topic.Client.Exchange(ctx, c)
		return o.session.Verified(c, 0)
	})
}

func (o *outbox) Explain(ctx context.Context, waiting error) error {
	reason := ""
	if waiting != nil {
		reason = fmt.Sprintf("records wait for topic %q: %v", o.to, waiting)
		o.cfg.Retrier.Warn("emitted records have to wait", zap.String("reason", reason))
	}
	return o.session.Topic.Run(ctx, o.session.Explain(o.token, reason))
}
