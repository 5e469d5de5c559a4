package move

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// One read has about readBytes, in at most readCount entries.
	readCount, readBytes = 4000, 4 << 20
	// A read that is not full is followed by a pause of readEvery, and a large one by up to 24 of
	// those, since each costs every shard an append and a commit. Commits are commitEvery apart.
	readEvery, commitEvery = time.Millisecond, 10 * time.Millisecond
	// A read waits for maxBlock at most, and a busy stream is measured every measureEvery.
	maxBlock, measureEvery = 2 * time.Second, time.Second
	// maxSteps bounds the reads that wait to be committed.
	maxSteps = 64
)

var errBehind = errors.New("the plain stream ends before entries that were read from it")

type state int

const (
	starting state = iota // commits the position that it starts from
	moving
	ended
)

// A step is one read's entries on their way: read, decoded, stored, committed.
type step struct {
	entries []store.PlainEntry
	to      store.PlainPosition
	dead    []wire.Message
}

// A mover is the state machine of one source. Its stages overlap: one step is
// read while the one before is decoded, and earlier ones are appended.
type mover struct {
	cfg    Config
	source store.Source
	token  string
	sender *produce.Sender
	// onEnd is told why the mover cannot go on.
	onEnd func(error)

	mu    sync.Mutex
	state state

	// tracker is after the last entry that was read.
	tracker tracker
	count   int // of the next read
	reading bool
	readAt  time.Time
	retries round.Backoff

	fetched  *step
	decoding bool
	records  []produce.Record // reused, as is decoded
	decoded  plain.Decoded

	queued     []*step // in the sender, or stored
	committed  store.PlainPosition
	commit     *commit
	commitAt   time.Time
	committing bool
	explained  string
}

// A commit is the steps that are being committed. It never changes.
type commit struct {
	step
	marks   []store.Mark
	backoff round.Backoff
}

func (m *mover) start(sender *produce.Sender, measure store.Measure, highestMark wire.ID) {
	m.sender, m.committed = sender, m.stored(measure)
	m.tracker = tracker{PlainPosition: m.committed}
	if !m.source.Inbox && m.tracker.restart(measure, highestMark) {
		m.cfg.Retrier.Warn("the plain stream was begun anew with lower IDs, and is read from its start")
	}
	m.commit = &commit{step: step{to: m.tracker.PlainPosition}}
}

// stored returns the source's position as Redis has it.
func (m *mover) stored(measure store.Measure) store.PlainPosition {
	if m.source.Inbox {
		return store.PlainPosition{At: measure.InboxAt}
	}
	return measure.Routed
}

// Next implements [round.Machine].
func (m *mover) Next(r *round.Round) time.Time {
	status := m.sender.Status()
	m.end(status.Err)
	if m.state == ended {
		return time.Time{}
	}
	if m.fetched != nil && !m.decoding && status.HasRoom {
		m.decode(r)
	}
	m.explain(r, status.Waiting)
	return round.Earliest(m.read(r), m.commitStored(r, status.Unsent))
}

func (m *mover) end(err error) {
	if err != nil && m.state != ended {
		m.state = ended
		m.onEnd(err)
	}
}

func (m *mover) read(r *round.Round) time.Time {
	if m.state != moving || m.reading || m.fetched != nil || len(m.queued) >= maxSteps {
		return time.Time{}
	}
	if r.Now.Before(m.readAt) {
		return m.readAt
	}
	m.reading = true
	var (
		after, count, committed = m.tracker.At, m.count, m.committed.At
		measuring, block        = m.tracker.wantsMeasure(r.Now), maxBlock
		behind                  = m.tracker.behindMeasure()
		measure                 store.Measure
		entries                 []store.PlainEntry
		decoder                 bool
		err                     error
	)
	r.Start(func(ctx context.Context) {
		if measuring {
			measure, err = m.source.Topic.Measure(ctx)
			behind = !m.source.Inbox && (measure.Last != after && measure.Added > 0)
		}
		if behind { // what is missing has to be found so at once
			block = time.Millisecond
		}
		if err == nil {
			entries, decoder, err = m.source.Read(ctx, after, count, block)
		}
	}, func(now time.Time) {
		m.reading = false
		switch {
		case m.cfg.Retrier.Again(&m.retries, err, now):
			m.readAt = m.retries.Until
		case err != nil:
			m.end(err)
		case decoder && m.cfg.Decode == nil:
			m.end(ErrNotOurs)
		case measuring && m.stored(measure).At.Compare(committed) < 0:
			m.end(store.ErrRewound)
		case measuring && !m.source.Inbox && !m.tracker.measured(measure, now):
			m.end(errBehind)
		default:
			m.fetch(entries, now)
		}
	})
	return time.Time{}
}

// fetch enters a read.
func (m *mover) fetch(entries []store.PlainEntry, now time.Time) {
	before := m.tracker.PlainPosition
	m.tracker.advance(entries)
	if m.tracker.PlainPosition != before {
		m.fetched = &step{entries: entries, to: m.tracker.PlainPosition}
	}
	if n := len(entries); n > 0 {
		size := 1 + entries[n-1].Size()
		if n < m.count {
			m.readAt = now.Add(max(readEvery*time.Duration(max(min(1+n/64, 6), min(n*size>>13, 24))), m.cfg.Linger))
		}
		m.count = max(1, min(2*m.count, readCount, readBytes/size))
	}
}

func (m *mover) decode(r *round.Round) {
	s, now := m.fetched, r.Now
	m.fetched, m.decoding = nil, true
	records, out := m.records[:0], &m.decoded
	r.Start(func(context.Context) {
		out.Reset()
		for i := range s.entries {
			e := &s.entries[i]
			if err := m.cfg.Decode.Decode(e, s.to.Raise(e.Origin), out); err == nil {
				for _, r := range out.Records {
					records = append(records, produce.Record{At: s.to.Raise(e.At), Key: r.Key, Value: r.Value, Ext: r.Ext})
				}
				s.dead = append(s.dead, out.Dead...)
			} else if !errors.Is(err, plain.ErrFiltered) {
				s.dead = append(s.dead, plain.Dead(e, "", err, now))
			}
		}
		m.sender.Put(func(yield func(*produce.Record) bool) {
			for i := 0; i < len(records) && yield(&records[i]); {
				i++
			}
		}, store.Fence{})
	}, func(time.Time) {
		s.entries, m.records, m.decoding, m.queued = nil, records, false, append(m.queued, s)
	})
}

// commitStored moves the position over the steps whose records lie before the first unsent one.
func (m *mover) commitStored(r *round.Round, unsent wire.ID) time.Time {
	stored := func() bool { return len(m.queued) > 0 && m.queued[0].to.Raise(m.queued[0].to.At).Compare(unsent) < 0 }
	switch {
	case m.committing:
		return time.Time{}
	case m.commit != nil:
	case !stored():
		return time.Time{}
	case r.Now.Before(m.commitAt):
		return m.commitAt
	default:
		m.commit = &commit{marks: m.sender.NewMarks()}
		for ; stored(); m.queued = m.queued[1:] {
			m.commit.to, m.commit.dead = m.queued[0].to, append(m.commit.dead, m.queued[0].dead...)
		}
		m.commitAt = r.Now.Add(max(commitEvery, m.cfg.Linger))
	}
	return m.sendCommit(r, m.commit)
}

func (m *mover) sendCommit(r *round.Round, c *commit) time.Time {
	if r.Now.Before(c.backoff.Until) {
		return c.backoff.Until
	}
	call := m.source.Route(m.token, m.committed, c.to, c.dead, c.marks)
	report := wire.Report{Shard: store.Plain, Housekeeping: true, Lost: int(c.to.Lost - m.committed.Lost), Dead: c.dead}
	m.committing = true
	r.Start(func(ctx context.Context) {
		m.cfg.Client.Exchange(ctx, call)
		if call.Outcome() == nil {
			m.cfg.Report(report)
		}
	}, func(now time.Time) {
		m.committing = false
		if err := call.Outcome(); err == nil {
			m.state, m.committed, m.commit, m.explained = cmp.Or(m.state, moving), c.to, nil, ""
		} else if !m.cfg.Retrier.Again(&c.backoff, err, now) {
			m.end(err)
		}
	})
	return time.Time{}
}

// explain tells status why the appends wait. The next commit clears that.
func (m *mover) explain(r *round.Round, waiting error) {
	if waiting != nil && waiting.Error() != m.explained {
		m.explained = waiting.Error()
		r.Send(m.source.Explain(m.token, m.explained), func(time.Time) {})
	}
}
