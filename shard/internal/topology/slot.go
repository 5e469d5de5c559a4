package topology

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
)

// A Slot is one slot of a topic or an output.
type Slot struct {
	Topic *Topic
	Index int
}

// Space returns that of the topic's keys in the slot.
func (s Slot) Space() Space { return s.spaceOf(s.Topic.Path) }

func (s Slot) spaceOf(path string) Space { return newSpace(s.Topic.family.tags[s.Index], path) }

// MetaKey returns the key of the hash that has the slot's wishes and generations.
func (s Slot) MetaKey() string { return s.spaceOf(s.Topic.family.path).Key(meta) }

// NewsKey returns the key of the stream that gets an entry whenever there is something for the slot's members to look at.
func (s Slot) NewsKey() string { return s.spaceOf(s.Topic.family.path).Key(news) }

// Clock returns the call whose reply is the time on the slot's server.
func (s Slot) Clock() *resp.Call { return resp.CommandAt(s.MetaKey(), "TIME") }

// WasRead reports whether this process has ever read the slot.
func (s Slot) WasRead() bool {
	stored, _ := s.Topic.family.slot(s.Index)
	return stored != nil
}

// Sync is [Topic.Sync] for this slot.
func (s Slot) Sync(ctx context.Context) error { return s.Topic.Sync(ctx, s) }

// A Generation is the shards that a slot has had from one reshard to the next.
type Generation struct {
	Slot
	// Stamp is that of the wish which has led to it.
	Stamp Stamp
	// Shards is their number in all slots together.
	Shards int
}

// A Snapshot is a slot as it is once it has followed the wishes. A script can check that it has not changed since.
type Snapshot struct {
	Slot
	meta *slotMeta
}

// Snapshot returns what this process knows of the slot.
func (s Slot) Snapshot() Snapshot {
	_, planned := s.Topic.family.slot(s.Index)
	return Snapshot{s, planned}
}

// Version returns the field "version" of the slot's meta.
func (s Snapshot) Version() string { return s.meta.version }

// Generations returns the topic's, oldest first.
func (s Snapshot) Generations() (generations []Generation) {
	for _, l := range s.meta.generations[s.Topic.Path] {
		generations = append(generations, Generation{s.Slot, l.stamp, l.shards})
	}
	return generations
}

// Places returns the generation in which each of the topic's ordered groups is, by name.
func (s Snapshot) Places() map[string]Stamp {
	places := map[string]Stamp{}
	for path, stamp := range s.meta.places {
		if topic, name := split(path); topic == s.Topic.Path {
			places[unescape(name)] = stamp
		}
	}
	return places
}

// Retire deletes the oldest generation, which must be sealed and empty, and left by every group.
func (s Snapshot) Retire(ctx context.Context) error {
	stored, _ := s.Topic.family.slot(s.Index)
	if stored == nil || stored.version != s.meta.version || !stored.equal(s.meta) {
		return fault.ErrStale
	}
	next, path := s.meta.following(s.meta.wishes, s.Index == 0), s.Topic.Path
	oldest := next.generations[path][0]
	next.generations[path] = next.generations[path][1:]
	c := s.newChange(stored, next)
	c.eraseStreams(path, oldest)
	return s.Topic.apply(ctx, c)
}

// Generations returns those that the slot has, oldest first.
func (s Slot) Generations() []Generation { return s.Snapshot().Generations() }

// Open returns the generation that takes appends. No script accepts that of a topic which is gone.
func (s Slot) Open() Generation {
	layouts := s.Snapshot().meta.generations[s.Topic.Path]
	if len(layouts) == 0 {
		return Generation{s, "", s.Topic.slots}
	}
	return Generation{s, layouts[len(layouts)-1].stamp, layouts[len(layouts)-1].shards}
}

// Later returns the slot's generations after g.
func (g Generation) Later() []Generation {
	return slices.DeleteFunc(g.Generations(), func(other Generation) bool { return other.Stamp <= g.Stamp })
}

// Count returns how many of the shards lie in the slot.
func (g Generation) Count() int { return max(1, g.Shards/g.Topic.slots) }

// First returns the number of the first of those.
func (g Generation) First() int { return g.Index * g.Count() }

// Numbers yields the numbers of all of those.
func (g Generation) Numbers(yield func(shard int) bool) {
	for shard := g.First(); shard < g.First()+g.Count() && yield(shard); {
		shard++
	}
}

// Stream returns the key of a shard's stream.
func (g Generation) Stream(shard int) string { return g.Space().stream(StreamName(g.Stamp, shard)) }

// StreamPrefix returns such a key up to the shard's number.
func (g Generation) StreamPrefix() string { return g.Space().stream(string(g.Stamp) + ".") }

// NewVersion returns one for a script that changes a slot's meta.
func NewVersion() string { return rand.Text() }
