package shard

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
)

// A Publisher appends records to a topic, each exactly once, and those of one
// key in the order of the calls. It is safe for concurrent use.
//
// It sends at once when idle, and packs more records into a frame as load
// grows: see [WithLinger]. While Redis is away or full it keeps trying, for two minutes; at the
// topic's size limit, or while it is paused, it waits without end. Once it has given up, or has found
// that Redis lost its records, every call returns that error. Only its first
// record fails at once if Redis is away, and may then be given again.
type Publisher struct{ inner *produce.Publisher }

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
		encode = plain.EncodeKeyValue
	}
	return func(p *Publisher) {
		p.inner.Encode, p.inner.Config.AsEntries, p.inner.Config.Frames.Addressee = encode, true, ""
	}
}

// ToGroup addresses a publisher's records to one group, of either mode: think
// of settings for a key. They travel with their key's other records, and never
// appear in the plain stream. They wait for its entries only with [After].
//
// A group that is created later gets them too.
func ToGroup(group string) PublisherOption {
	return func(p *Publisher) {
		p.inner.Encode, p.inner.Config.AsEntries, p.inner.Config.Frames.Addressee = plain.EncodeKeyValue, false, group
	}
}

// GiveUpAfter sets how long a publisher tries while Redis is away or full.
func GiveUpAfter(d time.Duration) PublisherOption {
	return func(p *Publisher) { p.inner.Config.Patience = d }
}

// ErrSourceChanged is wrapped by the error of a publisher whose source does not
// begin with the records that were published from it before.
var ErrSourceChanged = produce.ErrSourceChanged

// FromSource names where a publisher's records come from, such as a file, so
// that another publisher can resume it. Give that one all records from the
// start, through Enqueue: it skips those that are stored, and sends nothing
// until it has seen that they are the same. Until then, a call that would have
// to wait for a record to be stored fails with [ErrSourceChanged].
//
// A source's place is kept, in some 60 bytes a slot, until [Topic.ForgetSource].
func FromSource(name string) PublisherOption {
	return func(p *Publisher) {
		p.inner.Source, p.inner.Config.Keep = &produce.Source{Name: name}, 0
	}
}

// ForgetSource lets a source be published again from its start.
func (t *Topic) ForgetSource(ctx context.Context, name string) error {
	if err := log.Forget(ctx, t.inner, name); err != nil {
		return fmt.Errorf("forget source %q: %w", name, err)
	}
	return nil
}

// NewPublisher returns a publisher. It starts nothing until it has a record. Keep
// one for all records: each leaves a mark in its slots, which Redis keeps for a day.
func (t *Topic) NewPublisher(opts ...PublisherOption) *Publisher {
	p := &Publisher{&produce.Publisher{Topic: t.inner, Config: produce.Config{
		Producer: rand.Text(), Keep: 24 * time.Hour, Patience: produce.DefaultPatience, Linger: cmp.Or(t.linger, publisherLinger), Lingers: t.linger > 0,
		Retrier: &round.Retrier{Scheduler: sched.Real{}, Log: t.log},
	}}}
	for _, opt := range opts {
		opt(p)
	}
	return p
}

// Publish returns once the record is stored. If ctx ends first, it may still be.
// A key has at most 1 KiB and a value 1 MiB, of any bytes.
func (p *Publisher) Publish(ctx context.Context, key string, value []byte, opts ...RecordOption) error {
	return p.wrap(p.inner.Publish(ctx, key, value, extOf(opts), true))
}

// Enqueue copies a record into the publisher's buffer of 8 MiB, and waits only
// while that is full and the key's slot has its share of it. Flush and Close tell whether the record was stored.
func (p *Publisher) Enqueue(ctx context.Context, key string, value []byte, opts ...RecordOption) error {
	return p.wrap(p.inner.Publish(ctx, key, value, extOf(opts), false))
}

// Flush returns once all records enqueued so far are stored.
func (p *Publisher) Flush(ctx context.Context) error { return p.wrap(p.inner.Flush(ctx)) }

// Close flushes the publisher, checks that Redis still has what it stored, and
// ends it with its goroutines. If ctx ends first, the records that were not yet
// sent are dropped, and those on their way may still be stored.
func (p *Publisher) Close(ctx context.Context) error { return p.wrap(p.inner.Close(ctx)) }

// Counts returns the totals so far.
func (p *Publisher) Counts() Counts { return Counts(p.inner.Counts()) }

func (p *Publisher) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("publish to topic %q: %w", p.inner.Topic.Name, err)
}
