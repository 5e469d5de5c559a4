// Package produce appends records to a topic, each once and in order. A [Sender]
// does that for the mover, and for a [Publisher], which gives records their positions.
//
// Each record has a position, and positions rise. With each append, Redis moves
// the producer's mark in that slot to the last position, from the one before.
// So a repeat is known as one, and a loss by the mark that has gone back.
package produce

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// bufferSize is how many bytes of records may wait. Past it, a slot takes
	// records only up to its own share, so that one that is stuck blocks no other.
	bufferSize = 8 << 20
	// DefaultPatience is what package shard documents.
	DefaultPatience = 2 * time.Minute
)

// Config describes a producer.
type Config struct {
	Producer string
	// Keep is how long Redis remembers it, or 0 for good.
	Keep time.Duration
	// Patience is how long it tries while Redis is away or full, and Linger spaces its rounds.
	Patience, Linger time.Duration
	// Lingers is set if even a record that someone waits for, or a batch that is worth a round, is to wait for the linger.
	Lingers bool
	// A record is written as a plain entry if AsEntries is set, and else in a frame.
	AsEntries bool
	Entries   log.Entries
	Frames    log.Frames
	Retrier   *round.Retrier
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

// A Sender has a queue for each slot, and last one for plain entries. Its methods are safe for concurrent use.
type Sender struct {
	Config
	topic *topology.Topic
	loop  *round.Loop
	// source is that of the records' numbers, or 0 if they have origins of their own.
	source  uint64
	old     log.ByShard
	isMover bool

	mu       *sync.Mutex
	changed  *sched.Cond
	queues   []*queue
	buffered int
	counts   Counts
	failure  error
	// Someone waits for the records up to urgent. While withheld is set, none is sent.
	urgent   wire.ID
	withheld bool
	witness  log.Witness
}

// Resume returns a mover's sender, which skips the records which its producer has stored.
func Resume(ctx context.Context, t *topology.Topic, cfg Config) (*Sender, error) {
	marks, old, err := log.ReadMarks(ctx, t, cfg.Producer)
	if err != nil {
		return nil, err
	}
	cfg.AsEntries = cfg.AsEntries || marks.Plain() != wire.ID{} // a producer keeps the form that it began with
	s := newSender(t, marks, old, cfg, new(sync.Mutex), new(sched.Cond))
	s.isMover = true
	return s, nil
}

func newSender(t *topology.Topic, marks log.Marks, old log.ByShard, cfg Config, mu *sync.Mutex, changed *sched.Cond) *Sender {
	s := &Sender{Config: cfg, topic: t, old: old, mu: mu, changed: changed, loop: round.NewLoop(t.Client, cfg.Retrier.Scheduler, cfg.Linger)}
	s.loop.Timeout = max(cfg.Patience, time.Second)
	for i, slot := range append(t.Slots(), t.Home()) {
		q := &queue{sender: s, slot: slot, isPlain: i == len(t.Slots()), batchSize: wire.FrameSize}
		if marks != nil {
			q.stored = marks[i]
		}
		s.queues = append(s.queues, q)
	}
	return s
}

func (s *Sender) queueOf(hash wire.Hash) *queue {
	slots := len(s.queues) - 1
	if s.AsEntries {
		return s.queues[slots]
	}
	return s.queues[hash.Among(slots)]
}

// Put queues records, in as few frames as will hold them, or as entries of key and
// value. From then on all appends are made before this witness.
func (s *Sender) Put(records iter.Seq[*Record], witness log.Witness) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.witness = witness
	for r := range records {
		switch {
		case !s.AsEntries:
			s.putInFrame(wire.HashOf(r.Key), r)
		case r.Fields != nil:
			s.putEntry(r.At, r.Fields)
		default:
			fields, _ := plain.EncodeKeyValue(nil, r.Key, r.Value) // it never fails
			s.putEntry(r.At, plain.AppendExtFields(fields, r.Ext))
		}
	}
}

func (s *Sender) putInFrame(hash wire.Hash, r *Record) {
	if len(s.old) > 0 && s.old.Has(hash, r.At) {
		s.counts.Skipped++
		return
	}
	q := s.queueOf(hash)
	if b := q.open(r.At); b != nil {
		q.grow(b, r.At, b.frames.Add(hash, r.Key, r.Value, r.Ext, r.At.Major))
	}
}

func (s *Sender) putEntry(at wire.ID, fields []string) {
	q := s.queueOf(0)
	if b := q.open(at); b != nil {
		size := 0
		for _, text := range fields {
			size += len(text) + 16
		}
		b.entries = append(b.entries, fields)
		q.grow(b, at, size)
	}
}

// Status is what a sender's user decides by.
type Status struct {
	// Unsent is the first position that is yet to be stored, or MaxID.
	Unsent  wire.ID
	HasRoom bool
	// Marks are as Redis has acknowledged them.
	Marks log.Marks
	// Waiting is why appends fail for now, and Err why they have for good.
	Waiting, Err error
	// Changed is closed when any of this may have.
	Changed <-chan struct{}
}

// Status describes the sender.
func (s *Sender) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Unsent: s.unsent(), HasRoom: s.buffered < bufferSize, Waiting: s.waiting(), Err: s.failure, Changed: s.changed.Next()}
	for _, q := range s.queues {
		status.Marks = append(status.Marks, q.stored)
	}
	return status
}

// Highest returns the last position that its producer had stored when it began, in any format.
func (s *Sender) Highest() wire.ID { return append(s.old.All(), s.Status().Marks...).Highest() }

func (s *Sender) unsent() wire.ID {
	first := wire.MaxID
	for _, q := range s.queues {
		if q.holds(first) {
			first = q.batches[0].first
		}
	}
	return first
}

func (s *Sender) waiting() (err error) {
	for _, q := range s.queues {
		err = cmp.Or(err, q.err)
	}
	return err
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

// Close drops what is not yet sent, and waits for what is until ctx ends.
func (s *Sender) Close(ctx context.Context) { s.loop.Close(ctx) }

func (s *Sender) fail(err error) {
	s.failure = cmp.Or(s.failure, err)
	s.changed.Broadcast()
}
