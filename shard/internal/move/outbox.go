package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"
	"unsafe"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/owner"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// The shards of an outbox together have about window bytes on their way.
	window = 32 << 20
	// verifyEvery is how often an idle mover checks that Redis still has its last commit.
	verifyEvery = time.Second
)

// An Outbox is what the movers of an outbox's shards share.
type Outbox struct {
	*owner.Config
	Appends *round.Loop
	// Stream, if set, is the destination, and any topic stands for the outbox.
	Stream *Stream
}

// Serve is [owner.Config.Serve] for a shard of an outbox.
func (box Outbox) Serve(ctx context.Context, group *store.Group, lease owner.Lease) (finished bool, err error) {
	session, err := group.Task(lease.Shard).Open(ctx, lease.Token)
	if err != nil || session.Finished {
		return err == nil, err
	}
	o := &outbox{cfg: box, session: session, token: lease.Token, producer: session.Producer(), ended: make(chan struct{})}
	if box.Stream != nil {
		if err := o.prepareStream(ctx, group); err != nil {
			return false, err
		}
	}
	o.handle = box.Commits.Add(o, &o.mu, session.Key())
	o.log = box.Logs.Follow(session.Log().Reader(session.Checkpoint, group.Name), o)
	o.log.Resume()
	o.handle.Wake()
	box.Retrier.Scheduler.Wait(o.ended, lease.Handover, ctx.Done())
	o.handle.Stop()
	o.log.Stop()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.disconnect()
	return session.Finished, o.err
}

// An outbox is the state machine that publishes one shard. An entry is read, then
// confirmed by a commit, which finds it in the log and waits for any replicas, and only then
// sent. A later commit moves the checkpoint over it.
type outbox struct {
	cfg      Outbox
	session  *store.Session
	token    string
	producer string
	log      *follow.Subscription
	handle   *round.Handle
	ended    chan struct{}

	mu          sync.Mutex
	err, logEnd error
	backoff     round.Backoff

	// Of the session's entries, the first so many are finished, more are in the sender, and yet
	// more are confirmed. Those that are not finished are kept.
	finished, put, confirmed int
	entries                  []store.Entry
	bytes                    int
	full                     bool

	sender *produce.Sender // nil while the destination is not open
	// busy is set while a job opens the destination, or gives it records.
	busy    bool
	retries round.Backoff
	trouble error

	commit    *outboxCommit
	verifyAt  time.Time
	explained string
}

// An outboxCommit says how many entries are finished and confirmed. It never changes.
type outboxCommit struct {
	changes             wire.Changes
	marks               []store.Mark
	finished, confirmed int
	// last is set if the session cannot go on after it.
	last error
}

// HasRoom implements [follow.Sink].
func (o *outbox) HasRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.full = o.bytes >= min(window/o.session.Topic.Shards(), 32*wire.FrameSize)
	return !o.full
}

// Push implements [follow.Sink].
func (o *outbox) Push(entries []store.Entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range entries {
		o.entries, o.bytes = append(o.entries, e), o.bytes+len(e.Records)
	}
	o.handle.Wake()
}

// End implements [follow.Sink].
func (o *outbox) End(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.logEnd = err
	o.handle.Wake()
}

// Next implements [round.Machine].
func (o *outbox) Next(r *round.Round) time.Time {
	if r.Now.Before(o.backoff.Until) {
		return o.backoff.Until
	}
	if o.logEnd != nil && !errors.Is(o.logEnd, store.ErrSealed) && (len(o.entries) == 0 || store.Classify(o.logEnd) != store.Corrupt) {
		o.end(o.logEnd)
		return time.Time{}
	}
	status := o.senderStatus(r.Now)
	o.explain(r, cmp.Or(status.Waiting, o.trouble))
	if o.commit == nil {
		o.commit = o.nextCommit(status.Unsent)
	}
	retry := o.send(r)
	switch {
	case o.commit != nil:
		o.sendCommit(r, o.commit)
	case len(o.entries) == 0 && o.logEnd != nil:
		call := o.session.Finish()
		o.call(r, call, call.Outcome, func() {
			o.session.Finished = true
			o.end(nil)
		})
	case !r.Now.Before(o.verifyAt):
		call := o.session.Verify()
		o.verifyAt = round.Tick(r.Now, verifyEvery)
		o.call(r, call, func() error { return o.session.Verified(call) }, func() {})
	}
	return round.Earliest(retry, o.verifyAt)
}

func (o *outbox) end(err error) {
	if !sched.Closed(o.ended) {
		o.err = err
		o.handle.Stop()
		close(o.ended)
	}
}

// call calls done if a call succeeds. If not, the mover backs off or ends.
func (o *outbox) call(r *round.Round, call *store.Call, outcome func() error, done func()) {
	r.Send(call, func(now time.Time) {
		if err := outcome(); err == nil {
			o.backoff = round.Backoff{}
			done()
		} else if !o.cfg.Retrier.Again(&o.backoff, err, now) {
			o.end(err)
		}
	})
}

// senderStatus drops a sender that has failed. The next one skips what the destination has.
func (o *outbox) senderStatus(now time.Time) produce.Status {
	if o.sender == nil || o.busy {
		return produce.Status{}
	}
	status := o.sender.Status()
	if status.Err == nil {
		return status
	}
	// On one server all has gone back together, and is done again. On a Cluster it may not have.
	if errors.Is(status.Err, store.ErrLost) && errors.As(status.Err, new(store.MovedError)) && o.fence() == (store.Fence{}) {
		o.cfg.Retrier.Log.Error("data was lost: records that were emitted to a topic are gone from it", zap.Error(status.Err))
	}
	o.disconnect()
	o.failed(status.Err, now)
	return produce.Status{}
}

func (o *outbox) disconnect() {
	if o.sender != nil {
		o.sender.Close(context.Background())
	}
	o.sender, o.put = nil, o.finished
}

func (o *outbox) failed(err error, now time.Time) {
	switch {
	case errors.Is(err, store.ErrRewritten):
		o.cfg.Retrier.Log.Error("data was lost: the destination may get some records twice, or has some that were rolled back", zap.Error(err))
		o.commit = cmp.Or(o.commit, &outboxCommit{changes: o.session.NewProducer(), last: store.ErrRewound})
	case errors.Is(err, store.ErrRewound) || errors.Is(err, store.ErrFenced) || o.cfg.Stream != nil && store.Classify(err) == store.Fatal:
		o.end(err)
	}
	o.trouble = err
	o.retries.Fail(now)
}

// send opens the destination, or gives the sender the entries that are confirmed.
func (o *outbox) send(r *round.Round) (retry time.Time) {
	switch {
	case o.busy || o.put == o.confirmed:
	case o.sender != nil:
		o.putConfirmed(r)
	case r.Now.Before(o.retries.Until):
		return o.retries.Until
	default:
		o.connect(r)
	}
	return time.Time{}
}

func (o *outbox) connect(r *round.Round) {
	var (
		log        = o.session.Log()
		checkpoint = log.PositionOf(o.session.Checkpoint)
		cfg        = produce.Config{Producer: o.producer, Patience: produce.DefaultPatience, Retrier: o.cfg.Retrier, OnChange: o.handle.Wake, Loop: o.cfg.Appends}
		sender     *produce.Sender
		err        error
	)
	o.busy = true
	r.Start(func(ctx context.Context) {
		var highest wire.ID
		if sender, highest, err = o.cfg.resume(ctx, log.Topic, cfg); err == nil && highest.Major > checkpoint.Major {
			err = log.CheckMark(ctx, highest)
		}
	}, func(now time.Time) {
		o.busy = false
		if err != nil {
			o.failed(err, now)
		} else {
			o.sender, o.trouble = sender, nil
		}
	})
}

// resume chooses frames, unless the destination is a stream or has a competing group.
func (box Outbox) resume(ctx context.Context, outbox *store.Topic, cfg produce.Config) (*produce.Sender, wire.ID, error) {
	if box.Stream != nil {
		return box.Stream.resume(ctx, cfg)
	}
	t, err := outbox.OpenDestination(ctx)
	if err != nil {
		return nil, wire.ID{}, err
	}
	err = t.AllowFrames(ctx)
	cfg.Frames, cfg.Entries = err == nil, errors.As(err, new(store.CompetingError))
	if !cfg.Frames && !cfg.Entries {
		return nil, wire.ID{}, err
	}
	return produce.Resume(ctx, t, t.Client(), cfg)
}

func (o *outbox) putConfirmed(r *round.Round) {
	entries, end := o.entries[o.put-o.finished:o.confirmed-o.finished], o.confirmed
	sender, fence, log := o.sender, o.fence(), o.session.Log()
	o.busy = true
	r.Start(func(context.Context) { sender.Put(recordsOf(log, entries, o.cfg.Stream), fence) }, func(time.Time) { o.busy, o.put = false, end })
}

func (o *outbox) apart() bool { return o.cfg.Stream != nil && o.cfg.Stream.Apart }

func (o *outbox) fence() store.Fence {
	if o.apart() {
		return store.Fence{}
	}
	return o.session.Fence()
}

// recordsOf yields the records of an outbox with their positions, and with their fields if they are for a stream.
func recordsOf(log store.Log, entries []store.Entry, stream *Stream) iter.Seq[*produce.Record] {
	return func(yield func(*produce.Record) bool) {
		var next produce.Record
		for _, e := range entries {
			next.At = log.PositionOf(e.End)
			next.At.Major -= uint64(e.Count)
			for r, id := (wire.Record{}), e.First; e.Records.Next(&r); id.Minor++ {
				next.At.Major++
				next.Key, next.Value, next.Ext = unsafe.String(unsafe.SliceData(r.Key), len(r.Key)), r.Value, r.Ext // a frame never changes
				if stream != nil {
					next.Fields = stream.Encode(id, r, e.Appended)
				}
				if (stream == nil || len(next.Fields) > 0) && !yield(&next) {
					return
				}
			}
		}
	}
}

// nextCommit returns nil if there is nothing to finish or to confirm.
func (o *outbox) nextCommit(unsent wire.ID) *outboxCommit {
	c := &outboxCommit{changes: wire.Changes{Checkpoint: o.session.Checkpoint, Progress: true}, finished: o.finished, confirmed: o.finished + len(o.entries)}
	for _, e := range o.entries[:o.put-o.finished] {
		if o.session.Log().PositionOf(e.End).Compare(unsent) >= 0 {
			break
		}
		c.changes.Checkpoint, c.changes.Handled, c.changes.Lost = e.End, c.changes.Handled+e.Count, c.changes.Lost+e.Lost
		c.finished++
	}
	if c.finished > o.finished {
		c.marks, o.retries = o.sender.NewMarks(), round.Backoff{}
	} else if c.confirmed == o.confirmed {
		return nil
	}
	if last := o.entries[len(o.entries)-1]; c.confirmed > o.confirmed && last.Count > 0 {
		c.changes.Last = last.End
	}
	return c
}

func (o *outbox) sendCommit(r *round.Round, c *outboxCommit) {
	call := o.session.Commit(&c.changes, 0, r.Now)
	if !o.apart() {
		o.session.Expect(call, c.marks)
	}
	o.call(r, call, call.Outcome, func() {
		landed := o.session.Committed(&c.changes, call)
		if c.last != nil {
			o.end(c.last)
			return
		}
		for _, e := range o.entries[:c.finished-o.finished] {
			o.bytes -= len(e.Records)
			c.changes.Arrivals = append(c.changes.Arrivals, wire.Arrival{At: e.Appended, Records: e.Count})
		}
		if changes := &c.changes; changes.Handled > 0 || changes.Lost > 0 {
			changes.Calls = []wire.Sample{{Calls: changes.Handled}}
			o.cfg.Report(changes.Report(o.session.Shard, o.session.Log().RecordID(changes.Checkpoint.Count), landed))
		}
		o.entries, o.commit = o.entries[c.finished-o.finished:], nil
		o.finished, o.put, o.confirmed = c.finished, max(o.put, c.finished), c.confirmed
		if o.full {
			o.full = false
			o.log.Resume()
		}
	})
}

func (o *outbox) destination() string {
	if o.cfg.Stream != nil {
		return o.cfg.Stream.Topic.Name
	}
	return o.session.Topic.Destination()
}

// explain tells status and the log why records wait, or no longer do.
func (o *outbox) explain(r *round.Round, waiting error) {
	reason := ""
	if waiting != nil {
		reason = fmt.Sprintf("records wait for topic %q: %v", o.destination(), waiting)
	}
	if reason == o.explained || o.busy {
		return
	}
	if reason != "" {
		o.cfg.Retrier.Warn("emitted records have to wait", zap.String("reason", reason))
	}
	call := o.session.Explain(o.token, reason)
	o.call(r, call, call.Outcome, func() { o.explained = reason })
}
