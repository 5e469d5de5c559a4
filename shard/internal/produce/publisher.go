package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/server"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// maxEntryFields keeps one XADD within what Lua can unpack.
const maxEntryFields = 4000

var errClosed = errors.New("the publisher is closed")

// A Publisher numbers its callers' records, and has them wait for its sender.
// The exported fields are set before its first use.
type Publisher struct {
	Topic  *topology.Topic
	Config Config
	// Encode makes a record's entry, if it writes those. Source is set if it can be resumed.
	Encode func(fields []string, key string, value []byte) ([]string, error)
	Source *Source

	mu               sync.Mutex // guards the sender too
	changed          sched.Cond
	sender           *Sender // nil until the first record
	starting, closed bool
	at               wire.ID // the position of the last record
}

// Publish queues a record, and with wait returns once it is stored.
func (p *Publisher) Publish(ctx context.Context, key string, value []byte, ext wire.Ext, wait bool) error {
	err := wire.Check(key, value, ext)
	if addressee := p.Config.Frames.Addressee; addressee != "" {
		ext = ext.WithAddressee(addressee)
	}
	var fields []string
	if err == nil && p.Config.AsEntries {
		fields, err = p.entry(key, value, ext)
	}
	if err != nil {
		return err
	}

	hash := wire.HashOf(key)
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.sender; s == nil || s.buffered >= bufferSize || s.failure != nil || p.closed {
		if err := p.awaitRoom(ctx, hash); err != nil {
			return err
		}
	}
	s := p.sender
	if s.AsEntries && fields == nil { // the addressee has turned out to be a competing group
		if fields, err = p.entry(key, value, ext); err != nil {
			return err
		}
	}
	p.at.Major++
	if p.Source != nil {
		if err := p.verify(key, value); err != nil {
			return err
		}
	}
	if s.AsEntries {
		s.putEntry(p.at, fields)
	} else {
		s.putInFrame(hash, &Record{At: p.at, Key: key, Value: value, Ext: ext})
	}
	if !wait {
		return nil
	}
	at, q := p.at, s.queueOf(hash)
	if !p.Config.Lingers {
		s.hurry(at, q)
	}
	return p.await(ctx, func() bool { return !q.holds(at) })
}

func (p *Publisher) entry(key string, value []byte, ext wire.Ext) ([]string, error) {
	fields, err := p.Encode(make([]string, 0, 8), key, value)
	if err != nil {
		return nil, err
	}
	fields = plain.AppendExtFields(fields, ext)
	if len(fields) == 0 || len(fields)%2 != 0 || len(fields) > maxEntryFields {
		return nil, fmt.Errorf("an entry needs 1 to %d names, each with a value, but has %d texts", maxEntryFields/2, len(fields))
	}
	return fields, nil
}

// awaitRoom returns when the publisher can take a record of this key.
func (p *Publisher) awaitRoom(ctx context.Context, key wire.Hash) error {
	if err := p.await(ctx, func() bool { return !p.starting }); err != nil {
		return err
	}
	if p.sender == nil && !p.closed {
		if err := p.start(ctx); err != nil {
			return err
		}
	}
	err := p.await(ctx, func() bool { return p.closed || p.sender.hasRoomFor(key) })
	if p.closed {
		return errClosed
	}
	return cmp.Or(err, p.sender.failure)
}

func (s *Sender) hasRoomFor(key wire.Hash) bool {
	if s.withheld { // nothing is sent yet, and what an earlier buffer held must fit
		return s.buffered < 4*bufferSize
	}
	return s.buffered < bufferSize || s.queueOf(key).bytes < bufferSize/(len(s.queues)-1)
}

// unlocked runs I/O with p.mu released.
func (p *Publisher) unlocked(io func()) {
	p.mu.Unlock()
	defer p.mu.Lock()
	io()
}

func (p *Publisher) start(ctx context.Context) (err error) {
	var found sourceMarks
	cfg := p.Config
	p.starting = true
	p.unlocked(func() { found, err = p.prepare(ctx, &cfg) })
	p.starting = false
	p.changed.Broadcast()
	if err == nil {
		p.sender = newSender(p.Topic, found.marks, found.old, cfg, &p.mu, &p.changed)
		p.sender.source = max(2, xxhash.Sum64String(string(p.Topic.Incarnation())+cfg.Producer))
		p.sender.withheld = p.Source.expect(found)
	}
	return err
}

func (p *Publisher) prepare(ctx context.Context, cfg *Config) (found sourceMarks, err error) {
	t, addressee := p.Topic, cfg.Frames.Addressee
	if t.IsOutput() {
		return found, errors.New("only its group can add to an output")
	}
	if err = server.Preflight(ctx, t); err == nil {
		err = t.Look(ctx, t.Home())
	}
	if err == nil && addressee != "" {
		err = findAddressee(ctx, t, cfg)
	}
	if err == nil && p.Source != nil {
		found, err = p.Source.marks(ctx, t, cfg)
	}
	if err == nil && !cfg.AsEntries && addressee == "" {
		err = t.AllowFrames(ctx)
	}
	return found, err
}

// findAddressee has the records go to the inbox of a competing group, which reads no shards.
func findAddressee(ctx context.Context, t *topology.Topic, cfg *Config) error {
	name := cfg.Frames.Addressee
	if err := engine.CheckName("group", name); err != nil {
		return err
	}
	g, err := t.Group(ctx, name)
	if errors.Is(err, fault.ErrNotFound) {
		return t.Expect(ctx, name)
	} else if err == nil && g.Competing() {
		cfg.AsEntries, cfg.Entries.Addressee = true, name
	}
	return err
}

// await waits, with p.mu released, until done holds or cannot come to.
func (p *Publisher) await(ctx context.Context, done func() bool) error {
	for !done() {
		if p.sender != nil {
			if err := cmp.Or(p.sender.failure, p.Source.shortfall(p.at)); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return p.explain(err)
		}
		p.changed.Wait(ctx, p.Config.Retrier.Scheduler, &p.mu)
	}
	return nil
}

// explain adds to the end of a wait what the sender was waiting for.
func (p *Publisher) explain(err error) error {
	if p.sender == nil {
		return err
	}
	if waiting := p.sender.waiting(); waiting != nil {
		return fmt.Errorf("%w while waiting: %w", err, waiting)
	}
	return err
}

// Flush returns once all records queued so far are stored.
func (p *Publisher) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.flush(ctx)
}

func (p *Publisher) flush(ctx context.Context) error {
	s, at := p.sender, p.at
	switch {
	case s == nil && p.closed:
		return errClosed
	case s == nil:
		return nil
	case s.failure != nil:
		return s.failure
	}
	s.hurry(at, s.queues...)
	return p.await(ctx, func() bool { return s.unsent().Compare(at) > 0 })
}

// Close flushes, checks that Redis still has what was stored, and ends the sender.
func (p *Publisher) Close(ctx context.Context) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	p.closed = true
	p.changed.Broadcast()
	s := p.sender
	if s == nil {
		return p.closeUnused(ctx)
	}
	if err = cmp.Or(p.flush(ctx), p.Source.shortfall(p.at)); err == nil && s.counts.Stored > 0 {
		err = p.checkMarks(ctx)
	}
	s.fail(errClosed)
	p.unlocked(func() { s.Close(ctx) })
	return err
}

// checkMarks finds a loss that no later append has met.
func (p *Publisher) checkMarks(ctx context.Context) (err error) {
	s := p.sender
	var marks log.Marks
	p.unlocked(func() { marks, _, err = log.ReadMarks(ctx, s.topic, s.Producer) })
	if err != nil {
		return fmt.Errorf("all was stored, but checking that it still is failed: %w", err)
	}
	for i, q := range s.queues {
		if marks[i].Compare(q.stored) < 0 {
			err = cmp.Or(err, q.checkMark(marks[i], s.Retrier.Scheduler.Now()))
		}
	}
	return err
}

// Counts returns the totals so far.
func (p *Publisher) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sender == nil {
		return Counts{}
	}
	return p.sender.counts
}
