package shard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// bufferSize is how many bytes of records may wait in a publisher.
	bufferSize = 8 << 20
	// liveMarks is how long Redis remembers a publisher that has no source.
	liveMarks = 24 * time.Hour
	// maxEntryFields keeps one XADD within what Lua can unpack.
	maxEntryFields = 4000
)

var errClosed = errors.New("the publisher is closed")

// A Publisher appends records to a topic, each exactly once, and those of one
// key in the order of the calls. It is safe for concurrent use.
//
// It sends at once when idle, and packs more records into a frame as load
// grows. While Redis is away or full it keeps trying, for two minutes; at the
// topic's size limit, or while it is paused, it waits without end. Once it has given up, or has found
// that Redis lost its records, every call returns that error. Only its first
// record fails at once if Redis is away, and may then be given again.
type Publisher struct {
	topic    *Topic
	encode   Encoder // nil unless it writes entries
	group    string  // the addressee, if any
	source   *source // nil unless it can be resumed
	producer string
	keep     time.Duration
	patience time.Duration

	mu sync.Mutex
	// A record is written as a frame, as an entry, or as both.
	frames, entries bool

	store   *store.Topic // in the generation of the lanes
	marks   store.Marks  // as they were when the lanes were opened
	lanes   []*lane      // by shard, then the one for entries; nil until the first record
	at      wire.ID      // the position of the last record
	counts  Counts
	closed  bool // to new records
	failure error
	sender
}

// Counts say what became of a publisher's records.
type Counts struct {
	Stored int64
	// Skipped records were stored by an earlier publisher of the same source.
	Skipped int64
}

// A PublisherOption changes a publisher.
type PublisherOption func(*Publisher)

// AsEntries makes a publisher write one entry of the plain stream for each
// record, which is slower than frames, but is what competing groups and other
// clients read. With a nil Encoder the fields are key and value.
func AsEntries(encode Encoder) PublisherOption {
	if encode == nil {
		encode = encodeKeyValue
	}
	return func(p *Publisher) { p.frames, p.entries, p.encode, p.group = false, true, encode, "" }
}

// ToGroup addresses a publisher's records to one group, of either mode: think
// of settings for a key. They travel with their key's other records, and never
// appear in the plain stream. They do not wait for its entries either; to tell
// which those were, compare [Record.Entry] with [Topic.LastEntry].
//
// An ordered group that is created later gets them if it starts early enough.
func ToGroup(group string) PublisherOption {
	return func(p *Publisher) { p.frames, p.entries, p.encode, p.group = true, true, encodeKeyValue, group }
}

// GiveUpAfter sets how long a publisher tries while Redis is away or full.
func GiveUpAfter(d time.Duration) PublisherOption { return func(p *Publisher) { p.patience = d } }

// NewPublisher returns a publisher. It starts nothing until it has a record.
func (t *Topic) NewPublisher(opts ...PublisherOption) *Publisher {
	p := &Publisher{topic: t, frames: true, producer: rand.Text(), keep: liveMarks, patience: 2 * time.Minute}
	for _, opt := range opts {
		opt(p)
	}
	return p
}

// Publish returns once the record is stored. If ctx ends first, it may still be.
// A key has at most 1 KiB and a value 1 MiB, of any bytes.
func (p *Publisher) Publish(ctx context.Context, key string, value []byte, opts ...RecordOption) error {
	return p.publish(ctx, key, value, extOf(opts), true)
}

// Enqueue copies a record into the publisher's buffer of 8 MiB, and waits only
// while that is full. Flush and Close tell whether the record was stored.
func (p *Publisher) Enqueue(ctx context.Context, key string, value []byte, opts ...RecordOption) error {
	return p.publish(ctx, key, value, extOf(opts), false)
}

func (p *Publisher) publish(ctx context.Context, key string, value []byte, ext wire.Ext, wait bool) error {
	if err := wire.Check(key, value, ext); err != nil {
		return p.wrap(err)
	}
	var fields []string
	if p.encode != nil {
		var err error
		if fields, err = p.entry(key, value, ext); err != nil {
			return p.wrap(err)
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ready(ctx); err != nil {
		return p.wrap(err)
	}
	if p.group != "" {
		ext = ext.WithAddressee(p.group)
	}
	p.at.Major++
	if p.source != nil {
		if p.failure = p.source.advance(&p.at, key, value); p.failure != nil {
			return p.wrap(p.failure)
		}
	}
	p.put(&record{key, value, ext}, fields)
	if !wait {
		return nil
	}
	at := p.at
	return p.wrap(p.await(ctx, func() bool {
		return !p.lanes[p.store.ShardOf(key)].holds(at) && !p.entryLane().holds(at)
	}))
}

func (p *Publisher) entry(key string, value []byte, ext wire.Ext) ([]string, error) {
	fields, err := p.encode(make([]string, 0, 8), key, value)
	if err != nil {
		return nil, err
	}
	if fields = store.AppendExtFields(fields, ext); len(fields) == 0 || len(fields)%2 != 0 || len(fields) > maxEntryFields {
		return nil, fmt.Errorf("an entry needs 1 to %d names, each with a value, but has %d texts", maxEntryFields/2, len(fields))
	}
	return fields, nil
}

// ready returns when the publisher can take a record.
func (p *Publisher) ready(ctx context.Context) error {
	room := bufferSize
	if p.source.unverified() {
		room *= 2 // nothing is sent yet, and what an earlier buffer held must fit
	}
	if p.buffered >= room {
		if err := p.await(ctx, func() bool { return p.buffered < room || p.closed }); err != nil {
			return err
		}
	}
	switch {
	case p.closed:
		return errClosed
	case p.lanes == nil:
		return p.start(ctx)
	}
	return p.failure
}

func (p *Publisher) start(ctx context.Context) error {
	t := p.topic.store
	if t.IsOutput {
		return errors.New("only its group can add to an output")
	}
	err := t.Preflight(ctx)
	if err == nil {
		t, err = t.Reload(ctx)
	}
	if err == nil && p.group != "" {
		err = p.findGroup(ctx)
	}
	var marks store.Marks
	if err == nil && p.source != nil {
		marks, err = p.resume(ctx, t)
	}
	if err == nil && p.frames && p.group == "" {
		err = t.AllowFrames(ctx)
	}
	if err == nil {
		p.openLanes(t, marks)
	}
	return err
}

// findGroup keeps only the form that the addressee reads. One that does not
// exist yet is sent both, and will read one.
func (p *Publisher) findGroup(ctx context.Context) error {
	if err := engine.CheckName("group", p.group); err != nil {
		return err
	}
	g, err := p.topic.store.Group(ctx, p.group)
	switch {
	case errors.Is(err, ErrNotFound):
		return p.topic.store.Expect(ctx, p.group)
	case err != nil:
	case g.Competing:
		p.frames = false
	default:
		p.entries = false
	}
	return err
}

// await waits, with p.mu released, until done holds or cannot come to.
func (p *Publisher) await(ctx context.Context, done func() bool) error {
	for !done() {
		if err := cmp.Or(p.failure, p.source.shortfall(p.at)); err != nil {
			return err
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
		if ctx.Err() != nil && !done() {
			return p.explain(ctx.Err())
		}
	}
	return nil
}

// Flush returns once all records enqueued so far are stored.
func (p *Publisher) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wrap(p.flush(ctx))
}

func (p *Publisher) flush(ctx context.Context) error {
	if p.failure != nil {
		return p.failure
	}
	at := p.at
	return p.await(ctx, func() bool { return !slices.ContainsFunc(p.lanes, func(l *lane) bool { return l.holds(at) }) })
}

// Close flushes the publisher, checks that Redis still has what it stored, and
// ends it. If ctx ends first, the records that were not yet sent are dropped.
func (p *Publisher) Close(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	p.closed = true
	err := p.flush(ctx)
	if err == nil && p.source != nil && p.lanes == nil { // it was empty
		err = p.resumeEmpty(ctx)
	}
	err = cmp.Or(err, p.source.shortfall(p.at))
	if err == nil && p.counts.Stored > 0 {
		err = p.checkMarks(ctx)
	}
	p.fail(errClosed)
	return p.wrap(err)
}

// Counts returns the totals so far.
func (p *Publisher) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

func (p *Publisher) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("publish to topic %q: %w", p.topic.Name(), err)
}
