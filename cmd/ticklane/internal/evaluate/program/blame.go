package program

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard"
)

const (
	firstCredit, maxCredit = 4, 100
	firstWait              = time.Second
	// hopelessWait is the wait at which the program counts as broken for good.
	hopelessWait = 8 * time.Second
)

// A breaker tells bad records from a bad program. To blame a record for the first time costs one
// credit, and each record that is answered earns one. Without credit, one more is blamed after a
// wait that doubles, in case it is only a run of bad records.
type breaker struct {
	mu     sync.Mutex
	credit int
	wait   time.Duration
	last   time.Time
}

func newBreaker() breaker { return breaker{credit: firstCredit, wait: firstWait} }

func (b *breaker) earn(records int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.credit, b.wait = min(b.credit+records, maxCredit), firstWait
}

// spend reports whether a record may be blamed.
func (b *breaker) spend(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.credit > 0:
		b.credit--
	case now.Sub(b.last) >= b.wait:
		b.wait *= 2
	default:
		return false
	}
	b.last = now
	return true
}

func (b *breaker) hopeless() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.wait >= hopelessWait
}

// recentKeys remembers most of those that were added of late, by their hashes.
type recentKeys [1 << 12]uint64

func (r *recentKeys) add(seed maphash.Seed, key string) {
	hash := maphash.String(seed, key)
	r[hash>>52] = hash
}

func (r *recentKeys) has(seed maphash.Seed, key string) bool {
	hash := maphash.String(seed, key)
	return r[hash>>52] == hash
}

// maxHanging bounds the keys that are remembered to hang.
const maxHanging = 10_000

// hanging has the keys that have timed out, each with the last record of that call.
type hanging struct {
	mu   sync.RWMutex
	keys map[string]shard.ID
}

func (h *hanging) has(key string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	_, found := h.keys[key]
	return found
}

func (h *hanging) add(c shard.KeyBatch[State]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.keys == nil || len(h.keys) == maxHanging {
		h.keys = map[string]shard.ID{}
	}
	if id := lastOf(c).ID(); id.Compare(h.keys[c.Key]) > 0 {
		h.keys[c.Key] = id
	}
}

// passed forgets the key of a call that was answered, if that has got past the records in doubt.
func (h *hanging) passed(c shard.KeyBatch[State]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if lastOf(c).ID().Compare(h.keys[c.Key]) >= 0 {
		delete(h.keys, c.Key)
	}
}

func lastOf(k shard.KeyBatch[State]) *shard.Record { return k.Records[len(k.Records)-1] }
