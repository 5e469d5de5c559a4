// Package produce appends records to a topic, each once and in order. A [Sender]
// does that for the movers, and for a [Publisher], which gives records their positions.
//
// Each record has a position, and positions rise. With each append, Redis moves
// the producer's mark in that shard to the last position, from the one before.
// So a repeat is known as one, and a loss by the mark that has gone back.
package produce

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// bufferSize is how many bytes of records may wait. Past it, a shard takes
	// records only up to its own share, so that one that is stuck blocks no other.
	bufferSize = 8 << 20
	// step spaces the rounds: see [round.Pace].
	step = 900 * time.Microsecond
	// DefaultPatience is what package shard documents.
	DefaultPatience = 2 * time.Minute
)

// Config describes a producer.
type Config struct {
	Producer string
	// Keep is how long Redis remembers it, or 0 for good.
	Keep time.Duration
	// Patience is how long it tries while Redis is away or full.
	Patience, Linger time.Duration
	// A record is written in a frame, as a plain entry, or as both.
	Frames, Entries bool
	// Addressee is the group whose inbox gets the entries, if any.
	Addressee string
	// MaxLen, if set, is how many entries the plain stream keeps.
	MaxLen  int64
	Retrier *round.Retrier
	// OnChange is told when records were stored, or appends have failed. It must not wait.
	OnChange func()
	// Loop is one that the sender shares with others, or nil.
	Loop *round.Loop
}

// A Record has its position in its source.
type Record struct {
	At    wire.ID
	Key   string
	Value []byte
	Ext   wire.Ext
	// Fields, if set, are those of its plain entry.
	Fields []string
}

// Counts say what became of a producer's records.
type Counts struct{ Stored, Skipped int64 }

// A Sender has a queue for each shard, and one for plain entries. Its methods
// are safe for concurrent use.
type Sender struct {
	Config
	loop *round.Loop

	mu       *sync.Mutex
	changed  *sched.Cond
	topic    *store.Topic // in the generation of the queues
	marks    store.Marks  // as they were when the queues were opened
	queues   []*queue
	plain    *queue
	buffered int
	counts   Counts
	failure  error
	// Someone waits for the records up to urgent. While withheld is set, none is sent.
	urgent   wire.ID
	withheld bool
	fence    store.Fence

	findingSuccessor bool
	trimAt           time.Time
}

// Resume returns a sender that skips the records which its producer has stored,
// and the highest position among those.
func Resume(ctx context.Context, t *store.Topic, client store.Client, cfg Config) (*Sender, wire.ID, error) {
	t, err := t.Reload(ctx)
	if err != nil {
		return nil, wire.ID{}, err
	}
	marks, err := t.Marks(ctx, cfg.Producer)
	if err != nil {
		return nil, wire.ID{}, err
	}
	if _, hasEntries := marks.Open[store.Plain]; hasEntries { // a producer keeps the form that it began with
		cfg.Frames, cfg.Entries = false, true
	}
	highest := slices.MaxFunc(append(marks.InShards(), marks.Open[store.Plain]), wire.ID.Compare)
	return newSender(t, client, marks, cfg, new(sync.Mutex), new(sched.Cond)), highest, nil
}

// NewLoop returns a loop at a sender's pace.
func NewLoop(client store.Client, cfg Config) *round.Loop {
	loop := round.NewLoop(client, cfg.Retrier.Scheduler, round.Pace{Step: step, Thin: 1 << 10, Linger: cfg.Linger})
	loop.Timeout = max(cfg.Patience, time.Second)
	return loop
}

func newSender(t *store.Topic, client store.Client, marks store.Marks, cfg Config, mu *sync.Mutex, changed *sched.Cond) *Sender {
	s := &Sender{Config: cfg, mu: mu, changed: changed}
	s.loop = cfg.Loop
	if s.loop == nil {
		s.loop = NewLoop(client, cfg)
	}
	s.openQueues(t, marks)
	s.plain = s.newQueue(store.Plain)
	return s
}

func (s *Sender) openQueues(t *store.Topic, marks store.Marks) {
	s.topic, s.marks, s.queues = t, marks, make([]*queue, t.Shards())
	for i := range s.queues {
		s.queues[i] = s.newQueue(i)
	}
}

func (s *Sender) newQueue(shard int) *queue {
	return &queue{sender: s, shard: shard, target: s.topic.Target(shard, s.Addressee), stored: s.marks.Open[shard]}
}

func (s *Sender) queueOf(key string) *queue { return s.queues[s.topic.ShardOf(key)] }

// all yields every queue.
func (s *Sender) all(yield func(*queue) bool) {
	if !slices.ContainsFunc(s.queues, func(q *queue) bool { return !yield(q) }) {
		yield(s.plain)
	}
}

// Put queues records, in as few frames as will hold them, or as entries of key and
// value. From then on all appends are made behind this fence.
func (s *Sender) Put(records iter.Seq[*Record], fence store.Fence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fence = fence
	for r := range records {
		switch {
		case s.Frames:
			s.putInFrame(r)
		case r.Fields != nil:
			s.putEntry(r.At, r.Fields)
		default:
			fields, _ := plain.EncodeKeyValue(nil, r.Key, r.Value) // it never fails
			s.putEntry(r.At, store.AppendExtFields(fields, r.Ext))
		}
	}
}

func (s *Sender) putInFrame(r *Record) {
	if len(s.marks.Sealed) > 0 && s.marks.SealedPast(r.Key, r.At) {
		s.counts.Skipped++
		return
	}
	q := s.queueOf(r.Key)
	if b := q.open(r.At); b != nil {
		b.places = append(b.places, r.At)
		q.grow(b, r.At, b.frame.Add(r.Key, r.Value, r.Ext))
	}
}

func (s *Sender) putEntry(at wire.ID, fields []string) {
	if b := s.plain.open(at); b != nil {
		size := 0
		for _, text := range fields {
			size += len(text) + 16
		}
		b.entries = append(b.entries, fields)
		s.plain.grow(b, at, size)
	}
}

// Status is what a sender's user decides by.
type Status struct {
	// Unsent is the first position that is yet to be stored, or MaxID.
	Unsent  wire.ID
	HasRoom bool
	// Waiting is why appends fail for now, and Err why they have for good.
	Waiting, Err error
}

// Status describes the sender.
func (s *Sender) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status()
}

func (s *Sender) status() Status {
	status := Status{Unsent: wire.MaxID, HasRoom: s.buffered < bufferSize, Err: s.failure}
	for q := range s.all {
		if q.holds(status.Unsent) {
			status.Unsent = q.batches[0].first
		}
		status.Waiting = cmp.Or(status.Waiting, q.err)
	}
	return status
}

// NewMarks returns the marks that have moved since it was last called.
func (s *Sender) NewMarks() (marks []store.Mark) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for q := range s.all {
		if q.told != q.stored {
			q.told, marks = q.stored, append(marks, store.Mark{Target: q.target, Producer: s.Producer, At: q.stored})
		}
	}
	return marks
}

// hurry has some queues send the records up to a position without a pause.
func (s *Sender) hurry(at wire.ID, queues ...*queue) {
	s.urgent = at
	for _, q := range queues {
		if q.holds(at) {
			q.handle.Hurry()
		}
	}
}

func (s *Sender) hurryAll(at wire.ID) {
	s.hurry(at, s.queues...)
	s.hurry(at, s.plain)
}

// Close drops what is not yet sent, and waits for what is until ctx ends.
// On a shared loop it does not wait.
func (s *Sender) Close(ctx context.Context) {
	if s.Loop == nil {
		s.loop.Close(ctx)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, errClosed)
	for q := range s.all {
		if q.handle != nil {
			q.handle.Stop()
		}
	}
}

func (s *Sender) fail(err error) {
	s.failure = cmp.Or(s.failure, err)
	s.announce()
}

func (s *Sender) announce() {
	s.changed.Broadcast()
	if s.OnChange != nil {
		s.OnChange()
	}
}
