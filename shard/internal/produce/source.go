package produce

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

// ErrSourceChanged is what package shard documents.
var ErrSourceChanged = errors.New("the source does not begin with what was published from it before")

// A Source can be published again from its start. A position in it is the number
// of its records so far, and a hash of them all.
type Source struct {
	Name string
	// ahead are the marks that the source has yet to reach, in order.
	ahead []wire.ID
}

// Producer returns the name under which Redis has the source's marks.
func (s *Source) Producer() string { return "source:" + s.Name }

// marks returns what was published from the source before.
func (s *Source) marks(ctx context.Context, t *store.Topic, cfg *Config) (store.Marks, error) {
	if s.Name == "" || len(s.Name) > 16*engine.MaxName {
		return store.Marks{}, fmt.Errorf("the source's name has %d bytes; it needs 1 to %d", len(s.Name), 16*engine.MaxName)
	}
	marks, err := t.Marks(ctx, s.Producer())
	_, wasPlain := marks.Open[store.Plain]
	if cfg.Addressee == "" && (len(marks.InShards()) > 0 && !cfg.Frames || wasPlain && !cfg.Entries) {
		return marks, fmt.Errorf("%w: one time it is frames, and the other plain entries", ErrSourceChanged)
	}
	return marks, err
}

// expect has the source check its marks, and reports whether there are any.
func (s *Source) expect(marks store.Marks) bool {
	if s == nil {
		return false
	}
	ahead := marks.InShards()
	if plain, ok := marks.Open[store.Plain]; ok {
		ahead = append(ahead, plain)
	}
	slices.SortFunc(ahead, wire.ID.Compare)
	s.ahead = slices.Compact(ahead)
	return len(s.ahead) > 0
}

// verify adds a record to the hash of a position that already counts it. Once
// the source has matched its last mark, the sender may begin.
func (p *Publisher) verify(key string, value []byte) error {
	const prime = 0x9e3779b97f4a7c15
	h := (p.at.Minor^xxhash.Sum64String(key))*prime + xxhash.Sum64(value)
	p.at.Minor = (h ^ h>>32) * prime
	source, s := p.Source, p.sender
	switch {
	case len(source.ahead) == 0 || source.ahead[0].Major != p.at.Major:
	case source.ahead[0] != p.at:
		s.fail(fmt.Errorf("%w: its first %d records differ", ErrSourceChanged, p.at.Major))
	default:
		source.ahead = source.ahead[1:]
		if len(source.ahead) == 0 {
			s.withheld = false
			s.hurryAll(p.at)
		}
	}
	return s.failure
}

// shortfall is the error for a source that is taken to end at this position,
// before all that was published from it has been seen again.
func (s *Source) shortfall(at wire.ID) error {
	if s == nil || len(s.ahead) == 0 {
		return nil
	}
	return fmt.Errorf("%w: it has given %d records, and %d were read from it before", ErrSourceChanged, at.Major, s.ahead[len(s.ahead)-1].Major)
}

// closeUnused refuses a source that has given no record, but did before.
func (p *Publisher) closeUnused(ctx context.Context) (err error) {
	if p.Source == nil {
		return nil
	}
	var marks store.Marks
	p.unlocked(func() {
		var t *store.Topic
		if t, err = p.Topic.Reload(ctx); err == nil {
			marks, err = p.Source.marks(ctx, t, &p.Config)
		}
	})
	p.Source.expect(marks)
	if err != nil {
		return err
	}
	return p.Source.shortfall(p.at)
}
