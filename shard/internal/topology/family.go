package topology

import (
	"maps"
	"sync"

	"github.com/ticklane/ticklane/shard/internal/sched"
)

// A family is what a process knows of a topic and of all its outputs. All their handles share it.
type family struct {
	name, path string
	id         Stamp
	tags       []string

	mu      sync.Mutex
	wishes  wishes
	slots   []knownSlot
	changed sched.Cond
	// calls numbers the questions to Redis, so that an older answer never replaces a newer one.
	calls int
	// vanished is set while no slot was last seen to have the topic. It may have left no tombstone.
	vanished bool
}

type knownSlot struct {
	// stored is what the call with this number found or left, or nil.
	stored *slotMeta
	call   int
	// planned is that once it has followed the family's wishes, or nil until it is needed.
	planned *slotMeta
}

func newFamily(name string, id Stamp, slots int) *family {
	return &family{name: name, path: escape(name), id: id, tags: Tags(name, slots), slots: make([]knownSlot, slots)}
}

func (f *family) known() wishes {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.wishes
}

func (f *family) nextCall() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	return f.calls
}

// learn enters what a call has found in a slot, or left there.
func (f *family) learn(slot, call int, m *slotMeta) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := &f.slots[slot]; call > known.call {
		*known, f.vanished = knownSlot{stored: m, call: call}, false
	}
	if merged := f.wishes.merge(m.wishes); !maps.Equal(merged, f.wishes) {
		f.wishes = merged
		for i := range f.slots {
			f.slots[i].planned = nil
		}
	}
	f.changed.Broadcast()
}

// vanish enters that a call has found the topic in no slot.
func (f *family) vanish(call int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range f.slots {
		f.slots[i] = knownSlot{call: call}
	}
	f.vanished = true
	f.changed.Broadcast()
}

// has reports whether a path still has an incarnation.
func (f *family) has(path string, incarnation Stamp) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.vanished && f.wishes.incarnation(path) == incarnation
}

// slot returns a slot as it was last seen, which is nil if it never was, and as it is to be.
func (f *family) slot(index int) (stored, planned *slotMeta) {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := &f.slots[index]
	if known.planned == nil {
		from := known.stored
		if from == nil {
			from = &slotMeta{}
		}
		known.planned = from.following(f.wishes, index == 0)
	}
	return known.stored, known.planned
}

// Changed returns a channel that is closed when this process next learns something of the topic.
func (t *Topic) Changed() <-chan struct{} {
	t.family.mu.Lock()
	defer t.family.mu.Unlock()
	return t.family.changed.Next()
}
