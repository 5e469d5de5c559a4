package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ErrSourceChanged is wrapped by the error of a publisher whose source does not
// begin with the records that were published from it before.
var ErrSourceChanged = errors.New("the source does not begin with what was published from it before")

// FromSource names where a publisher's records come from, such as a file, so
// that another publisher can resume it. Give that one all records from the
// start, through Enqueue: it skips those that are stored, and sends nothing
// until it has seen that they are the same. Until then, a call that would have
// to wait for a record to be stored fails with [ErrSourceChanged].
//
// A source's place is kept, in some 60 bytes a shard, until [Topic.ForgetSource].
func FromSource(name string) PublisherOption {
	return func(p *Publisher) { p.source, p.producer, p.keep = &source{name: name}, sourceProducer(name), 0 }
}

// ForgetSource lets a source be published again from its start.
func (t *Topic) ForgetSource(ctx context.Context, name string) error {
	if err := t.store.Forget(ctx, sourceProducer(name)); err != nil {
		return fmt.Errorf("forget source %q: %w", name, err)
	}
	return nil
}

func sourceProducer(name string) string { return "source:" + name }

// A source's position is the number of its records so far, and a hash of them all.
type source struct {
	name string
	// ahead are the marks that the source has yet to reach, in order.
	ahead []wire.ID
}

// resume returns the marks of the publisher's source, and has that check them.
func (p *Publisher) resume(ctx context.Context, t *store.Topic) (store.Marks, error) {
	s := p.source
	if s.name == "" || len(s.name) > 16*engine.MaxName {
		return store.Marks{}, fmt.Errorf("the source's name has %d bytes; it needs 1 to %d", len(s.name), 16*engine.MaxName)
	}
	marks, err := t.Marks(ctx, p.producer)
	ahead := marks.InShards()
	plain, wasPlain := marks.Open[store.Plain]
	if p.group == "" && (len(ahead) > 0 && !p.frames || wasPlain && !p.entries) {
		return marks, fmt.Errorf("%w: one time it is frames, and the other plain entries", ErrSourceChanged)
	}
	if wasPlain {
		ahead = append(ahead, plain)
	}
	slices.SortFunc(ahead, wire.ID.Compare)
	s.ahead = slices.Compact(ahead)
	return marks, err
}

// resumeEmpty is resume for a source that has given no record.
func (p *Publisher) resumeEmpty(ctx context.Context) error {
	t, err := p.topic.store.Reload(ctx)
	if err == nil {
		_, err = p.resume(ctx, t)
	}
	return err
}

// advance adds a record to the hash of a position that already counts it.
func (s *source) advance(at *wire.ID, key string, value []byte) error {
	const prime = 0x9e3779b97f4a7c15
	h := (at.Minor^xxhash.Sum64String(key))*prime + xxhash.Sum64(value)
	at.Minor = (h ^ h>>32) * prime
	if s.unverified() && s.ahead[0].Major == at.Major {
		if s.ahead[0] != *at {
			return fmt.Errorf("%w: its first %d records differ", ErrSourceChanged, at.Major)
		}
		s.ahead = s.ahead[1:]
	}
	return nil
}

func (s *source) unverified() bool { return s != nil && len(s.ahead) > 0 }

// shortfall is the error for a source that is taken to end at this position,
// before all that was published from it has been seen again.
func (s *source) shortfall(at wire.ID) error {
	if !s.unverified() {
		return nil
	}
	return fmt.Errorf("%w: it has given %d records, and %d were read from it before", ErrSourceChanged, at.Major, s.ahead[len(s.ahead)-1].Major)
}
