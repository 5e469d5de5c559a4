package move

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

//go:embed lua
var scripts embed.FS

var routeScript = script.New(scripts, "route")

const (
	// One read has at most readCount entries. In a backlog a step has many reads, so that frames and commits are large.
	readCount = 4000
	// No further step is decoded while dead letters with maxUnburied bytes wait for a commit.
	maxUnburied = 1 << 20
	// A read waits for maxBlock at most, and a busy stream is measured every measureEvery.
	maxBlock, measureEvery = 2 * time.Second, time.Second
)

var (
	// ErrNotOurs ends a router without a decoder, since it would read the entries differently.
	ErrNotOurs = errors.New("the plain stream is for a member with a decoder")
	errBehind  = errors.New("the plain stream ends before entries that were read from it")
)

// Route moves the plain stream, or the router's inbox, under the router's lease.
func (cfg *Config) Route(ctx context.Context, t *topology.Topic, from plain.Source, decode plain.Decoder, lease coordinator.Lease) error {
	t = t.With(cfg.Client)
	producer := plain.Router
	if from.Inbox {
		producer += ":inbox"
	}
	r := &router{cfg: cfg, Task: task.Router(t), from: from, decode: decode, token: lease.Token, pace: plain.Pace{Count: 16, Most: readCount}}
	return run(ctx, cfg, r, t, true, produce.Config{Producer: producer, Frames: log.Frames{Routed: true}}, lease.Handover)
}

// A router is the source of plain entries.
type router struct {
	cfg *Config
	task.Task
	from   plain.Source
	decode plain.Decoder
	token  string

	// These are Fetch's. The entries after again are read once more, up to the tracker, which is after the last that was read.
	again   *wire.ID
	tracker tracker
	pace    plain.Pace
	readAt  time.Time
	// backlog is set if the last read had as many entries as it could.
	backlog bool

	// These are Put's, and are used again.
	records []produce.Record
	decoded plain.Decoded

	mu        sync.Mutex
	committed plain.Position
	// unburied is the size of the dead letters that wait for a commit.
	unburied int
	buried   sched.Cond
}

// A routeStep is the entries of some reads.
type routeStep struct {
	reads [][]plain.Entry
	// to is the position after them, unless they are read again.
	to    plain.Position
	again bool
	dead  []wire.Message
}

// stored returns the source's position as Redis has it, with the marks at that position.
func (r *router) stored(m plain.Measure) (plain.Position, log.Marks) {
	if r.from.Inbox {
		return plain.Position{At: m.InboxAt}, m.InboxMarks
	}
	return m.Routed, m.Marks
}

func (r *router) Begin(ctx context.Context, found log.Marks, highest wire.ID) (trouble string, err error) {
	m, err := plain.TakeMeasure(ctx, r.Topic)
	if err != nil {
		return "", err
	}
	at, expected := r.stored(m)
	r.committed, r.tracker = at, tracker{Position: at}
	from, behind := found.Behind(expected)
	again, gone := at.Lower(from), behind && r.from.Inbox // whose entries are deleted once they are moved
	if !r.from.Inbox && r.tracker.restart(m, highest) {
		r.cfg.Retrier.Warn("the plain stream was begun anew with lower IDs, and is read from its start")
		gone = behind
	} else if behind && !gone && again.Compare(at.At) < 0 {
		r.again = &again
		if gone, err = plain.TrimmedSince(ctx, r.Topic, again); err != nil {
			return "", err
		}
	}
	if gone {
		return "a slot has gone back, and entries that were routed to it may no longer be there to be routed again", nil
	} else if behind {
		return "", nil
	}
	return "", r.Commit(ctx, nil, checkpoint{marks: found, expect: func(*resp.Call) {}})
}

func (r *router) Fetch(ctx context.Context) (step *routeStep, err error) {
	for s := r.cfg.Retrier.Scheduler; step == nil && err == nil; err = cmp.Or(err, ctx.Err()) {
		if pause := r.readAt.Sub(s.Now()); pause > 0 {
			sched.Sleep(ctx, s, pause)
		}
		err = r.cfg.Retrier.Do(ctx, func() (err error) {
			if r.again != nil {
				step, err = r.readAgain(ctx)
			} else {
				step, err = r.readOn(ctx)
			}
			return err
		})
	}
	return step, err
}

func (r *router) readAgain(ctx context.Context) (*routeStep, error) {
	entries, _, err := r.read(ctx, *r.again, time.Millisecond)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e plain.Entry) bool { return e.At.Compare(r.tracker.At) > 0 })
	r.again = nil
	if len(entries) > 0 {
		r.again = new(entries[len(entries)-1].At)
	}
	return &routeStep{reads: [][]plain.Entry{entries}, to: r.tracker.Position, again: len(entries) > 0}, nil
}

// readOn returns nil if the position has not moved.
func (r *router) readOn(ctx context.Context) (*routeStep, error) {
	now, before, block := r.cfg.Retrier.Scheduler.Now(), r.tracker.Position, maxBlock
	if r.tracker.wantsMeasure(now) {
		if err := r.measure(ctx, now); err != nil {
			return nil, err
		}
	}
	if r.tracker.behindMeasure() { // what is missing has to be found so at once
		block = time.Millisecond
	}
	step := &routeStep{}
	for size := 0; len(step.reads) == 0 || r.backlog && size < plain.StepBytes; block = time.Millisecond {
		entries, bytes, err := r.read(ctx, r.tracker.At, block)
		if err != nil && len(step.reads) == 0 {
			return nil, err
		} else if err != nil { // the next step meets it again
			break
		}
		r.tracker.advance(entries)
		step.reads, size = append(step.reads, entries), size+bytes
	}
	if r.tracker.Position == before {
		return nil, nil
	}
	step.to = r.tracker.Position
	return step, nil
}

func (r *router) measure(ctx context.Context, now time.Time) error {
	r.mu.Lock()
	committed := r.committed
	r.mu.Unlock()
	m, err := plain.TakeMeasure(ctx, r.Topic)
	switch stored, _ := r.stored(m); {
	case err != nil:
		return err
	case stored.Raise(stored.At).Compare(committed.Raise(committed.At)) < 0:
		return fault.ErrRewound
	case r.from.Inbox:
		r.tracker.measureAt = now.Add(measureEvery)
	case !r.tracker.measured(m, now):
		return fmt.Errorf("%w: %w", fault.ErrRewound, errBehind)
	}
	return nil
}

// read returns the next entries after one and their size, or none after a while.
func (r *router) read(ctx context.Context, after wire.ID, block time.Duration) ([]plain.Entry, int, error) {
	read := resp.CommandAt(r.from.Key, "XREAD", "COUNT", r.pace.Count, "BLOCK", block.Milliseconds(), "STREAMS", r.from.Key, after.String())
	read.Block = block
	if !r.from.Inbox { // whose letters are larger than their entries were
		r.pace.Limit(read)
	}
	began := r.cfg.Retrier.Scheduler.Now()
	calls := []*resp.Call{read}
	if r.decode == nil { // a group with a decoder may have come by the time of the entries
		calls = append(calls, r.Version())
	}
	err := plain.Run(ctx, r.Topic, calls...)
	if err == nil && r.decode == nil && !r.IsAt(calls[1]) {
		err = r.Topic.Look(ctx, r.Slot)
	}
	if err != nil {
		return nil, 0, err
	} else if r.decode == nil && r.Topic.HasDecoder() {
		return nil, 0, fault.FatalError{Err: ErrNotOurs}
	}
	entries, err := r.from.Entries(read.Reply.Field(r.from.Key), true, 0)
	n, bytes := plain.Step(entries)
	if r.backlog = len(entries) == r.pace.Count || n < len(entries) || read.Cut; n > 0 && !r.backlog {
		r.readAt = began.Add(r.cfg.Linger)
	}
	r.pace.Enter(entries, read.Cut)
	return entries[:n], bytes, err
}

// awaitBurial returns once the dead letters that wait for a commit are few.
func (r *router) awaitBurial(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.unburied >= maxUnburied && ctx.Err() == nil {
		r.buried.Wait(ctx, r.cfg.Retrier.Scheduler, &r.mu)
	}
}

func (r *router) addUnburied(bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unburied += bytes
	r.buried.Broadcast()
}

func (r *router) Put(ctx context.Context, s *routeStep, to *produce.Sender, _ bool) (wire.ID, error) {
	r.awaitBurial(ctx)
	r.decoded.Reset()
	r.records = r.records[:0]
	now, last := r.cfg.Retrier.Scheduler.Now(), s.to.At
	for _, entries := range s.reads {
		for i := range entries {
			r.decodeEntry(&entries[i], s, now)
			if s.again {
				last = entries[i].At
			}
		}
	}
	to.Put(func(yield func(*produce.Record) bool) {
		for i := 0; i < len(r.records) && yield(&r.records[i]); {
			i++
		}
	}, log.Witness{})
	if s.reads = nil; s.again {
		s.dead = nil
	}
	r.addUnburied(wire.SizeOf(s.dead))
	return s.to.Raise(last), nil
}

// decodeEntry adds to the router's records, or to the step's dead letters.
func (r *router) decodeEntry(e *plain.Entry, s *routeStep, now time.Time) {
	out := &r.decoded
	if err := r.decode.Decode(e, s.to.Raise(e.ID), out); err == nil {
		for i := range out.Records {
			record := &out.Records[i]
			r.records = append(r.records, produce.Record{At: s.to.Raise(e.At), Key: record.Key, Value: record.Value, Ext: record.Ext})
		}
		s.dead = append(s.dead, out.Dead...)
	} else if !errors.Is(err, plain.ErrFiltered) {
		s.dead = append(s.dead, plain.Dead(e, "", err, now))
	}
}

// Commit with no steps stores the position that the router starts from.
func (r *router) Commit(ctx context.Context, steps []*routeStep, c checkpoint) error {
	from, to := r.committed, r.committed
	if len(steps) == 0 {
		r.tracker.Lost += int64(c.lost)
		to = r.tracker.Position
	} else if steps[len(steps)-1].again {
		return nil
	}
	var dead []wire.Message
	for _, s := range steps {
		if !s.again {
			to, dead = s.to, append(dead, s.dead...)
		}
	}
	call := r.routeCall(from, to, dead, c)
	err := r.cfg.Retrier.Do(ctx, func() error {
		err := r.Topic.Run(ctx, call)
		if fault.Classify(err) == fault.Backpressure {
			_ = r.Explain(ctx, err) // it is only for status
		}
		return err
	})
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.committed = to
	r.mu.Unlock()
	r.addUnburied(-wire.SizeOf(dead))
	r.cfg.Report(wire.Report{Shard: wire.Plain, Housekeeping: true, Lost: int(to.Lost-from.Lost) - c.lost, Dead: dead})
	return nil
}

func (r *router) routeCall(from, to plain.Position, dead []wire.Message, c checkpoint) *resp.Call {
	field := "cursor"
	if r.from.Inbox {
		field = "inbox_cursor"
	}
	topic, identity := r.Topic.Identity()
	call := routeScript.Call(append(r.Keys(topology.Leases, topology.Progress), r.from.Key, r.MetaKey()), topic, identity, r.token, field, from.At.String(), to.At.String())
	call.Args.Add(wire.SizeOf(dead))
	call.Args.AddList(func() {
		if r.from.Inbox {
			call.Args.Add("inbox_marks", c.marks.String())
		} else {
			call.Args.Add("marks", c.marks.String(), "settled", to.Settled, "handled", to.Handled, "lost", to.Lost, "offset", to.Offset)
		}
	})
	call.Args.AddList(func() {
		c.expect(call)
		r.Bury(call, dead)
		if r.from.Inbox && to.At != from.At {
			script.Write(call, "XTRIM", r.from.Key, "MINID", to.At.String())
			script.Write(call, "XDEL", r.from.Key, to.At.String())
		}
	})
	return call
}

// Check has nothing to do, since each measure tells.
func (r *router) Check(context.Context) error { return nil }

func (r *router) Explain(ctx context.Context, waiting error) error {
	reason := ""
	if waiting != nil {
		reason = waiting.Error()
	}
	return r.Topic.Run(ctx, r.ExplainPlain(r.token, reason))
}
