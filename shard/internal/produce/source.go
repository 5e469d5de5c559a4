package produce

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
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

// sourceMarks say what was published from a source before.
type sourceMarks struct {
	marks log.Marks
	old   log.ByShard
}

// marks also names the source's producer.
func (s *Source) marks(ctx context.Context, t *topology.Topic, cfg *Config) (found sourceMarks, err error) {
	if s.Name == "" || len(s.Name) > 16*engine.MaxName {
		return found, fmt.Errorf("the source's name has %d bytes; it needs 1 to %d", len(s.Name), 16*engine.MaxName)
	}
	if err := t.Look(ctx); err != nil {
		return found, err
	}
	cfg.Producer = t.Producer(s.Name)
	if found.marks, found.old, err = log.ReadMarks(ctx, t, cfg.Producer); err != nil {
		return found, err
	}
	last := len(found.marks) - 1
	inFrames, inEntries := append(found.old.All(), found.marks[:last]...).Highest(), found.marks[last]
	switch {
	case cfg.Entries.Addressee != "" && inFrames.Compare(inEntries) > 0:
		cfg.AsEntries = false // it was begun before its group existed, and goes on as it was
	case cfg.Frames.Addressee == "" && (cfg.AsEntries && inFrames != wire.ID{} || !cfg.AsEntries && inEntries != wire.ID{}):
		return found, fmt.Errorf("%w: one time it is frames, and the other plain entries", ErrSourceChanged)
	}
	return found, nil
}

// expect has the source check its marks, and reports whether there are any.
func (s *Source) expect(found sourceMarks) bool {
	if s == nil {
		return false
	}
	ahead := slices.DeleteFunc(append(found.old.All(), found.marks...), func(id wire.ID) bool { return id == wire.ID{} })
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
			s.hurry(p.at, s.queues...)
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
	var found sourceMarks
	cfg := p.Config
	p.unlocked(func() { found, err = p.Source.marks(ctx, p.Topic, &cfg) })
	p.Source.expect(found)
	if err != nil {
		return err
	}
	return p.Source.shortfall(p.at)
}
