package entries

import (
	"cmp"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

// Keys returns those of the records that a member would make of an entry, by what [Mapping.Spec] has returned. Without
// a mapping, an entry is read by its field key if it has that, and else as ticks. The error can be [shard.ErrFiltered].
func Keys(spec *mapping.Spec, mapped bool, e mapping.Entry) (keys []string, err error) {
	var found trialSink
	switch key, hasKey := e.Lookup("key"); {
	case spec.Keyed():
		k, ok, err := spec.ReadKey(&e)
		if !ok {
			return nil, cmp.Or(err, shard.ErrFiltered)
		}
		return []string{k.Key}, nil
	case hasKey && !mapped:
		return []string{key}, nil
	}
	err = tickfile.NewEntryReader(spec).Read(e, &found)
	if err = cmp.Or(err, found.bad); err == nil && found.keys == nil {
		err = shard.ErrFiltered
	}
	return found.keys, err
}

// A trialSink notes what an entry holds.
type trialSink struct {
	keys []string
	bad  error
}

func (s *trialSink) Tick(t *ticker.Tick)             { s.keys = append(s.keys, t.Symbol) }
func (s *trialSink) BadRow(cause error, _ ...string) { s.bad = cmp.Or(s.bad, cause) }
func (*trialSink) Warn(string)                       {}
