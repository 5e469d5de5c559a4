package engine

import (
	"errors"
	"maps"
	"unsafe"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// cache is the keys that are in memory. Only the loader touches its maps.
type cache[S any] struct {
	cells     map[string]*cell[S]
	sightings map[string]sighting
	// bytes is the weight of the cells, and rowBytes that of their row caches.
	bytes, rowBytes int
	// evicted is the number of commits at the last eviction.
	evicted uint64
}

// A cell is all that the engine knows of one key.
type cell[S any] struct {
	key string
	// part is set while the key is in a call, and ready while it is listed for the next.
	part         *part[S]
	ready, woken bool
	// These are set while it is in the lists of parking and timers.
	listed, fetching, waiting bool
	// awaited is set while the key has a failed or an addressed record, whose end is committed at once.
	awaited bool
	// After a failure the key gets at most limit records at once, and may need a batch alone.
	limit int
	alone bool
	// queue holds the key's parked records, in order. Running records are
	// its first, or are older than all of them.
	queue []*parked[S]
	// deferred records have yet to join the queue.
	deferred []*parked[S]
	// backoffs numbers the pauses before retries. Only the latest counts.
	backoffs int

	timers  wire.Timers
	retimed bool

	dirty   bool
	deleted bool
	wanted  uint64 // the number of the last record that needs the cell
	cut     uint64 // the number of the last Cut that wrote the key
	stored  int    // bytes of the state as last loaded or written

	// state is replaced, never changed in place.
	state    *S
	rowCache *rowCache
}

// takeRowCache takes a cell's row cache away.
func (e *engine[S]) takeRowCache(c *cell[S]) (rows *rowCache) {
	if c.rowCache != nil {
		rows, c.rowCache = c.rowCache, nil
		e.cache.rowBytes -= rows.bytes
	}
	return rows
}

func (c *cell[S]) idle() bool {
	return !c.dirty && !c.retimed && !c.ready && !c.listed && c.part == nil
}

// weight estimates the memory of a cell and its slot in the map.
func (e *engine[S]) weight(c *cell[S]) int {
	const slot = 48
	return int(unsafe.Sizeof(*c)+unsafe.Sizeof(*c.state)) + slot + len(c.key) + 2*c.stored + len(c.timers)*int(unsafe.Sizeof(wire.Timer{})) + c.timers.Size()
}

// share is this engine's part of CacheBytes.
func (e *engine[S]) share() int { return e.partOf(e.policy.CacheBytes) }

// cell returns the key's cell. A new one is added to missing, and must be loaded.
func (e *engine[S]) cell(key []byte, missing *[]*cell[S]) *cell[S] {
	c := e.cache.cells[string(key)]
	if c == nil {
		c = &cell[S]{key: string(key), state: new(S)}
		e.cache.cells[c.key] = c
		*missing = append(*missing, c)
	}
	return c
}

var errTooLarge = errors.New("the states have more bytes than one load may")

// loadStates fetches the states of new cells in one call, with a limit of bytes or 0. If that fails it forgets
// them, so that nothing can overwrite a state that was not read.
func (e *engine[S]) loadStates(cells []*cell[S], limit int) error {
	if len(cells) == 0 {
		return nil
	}
	if err := e.fetch(cells, limit); err != nil {
		for _, c := range cells {
			delete(e.cache.cells, c.key)
		}
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range cells {
		e.cache.bytes += e.weight(c)
	}
	return nil
}

func (e *engine[S]) fetch(cells []*cell[S], limit int) error {
	e.mu.Lock()
	withStates, withTimers := !e.cfg.Codec.stateless, e.timers.count > 0
	e.mu.Unlock()
	if !withStates && !withTimers {
		return nil
	}
	keys := make([]string, len(cells))
	for i, c := range cells {
		keys[i] = c.key
	}
	states, timers, err := e.host.Load(e.ctx, keys, withStates, withTimers, limit)
	if err != nil {
		return err
	}
	if withStates && len(states) < len(keys) {
		e.cfg.sizes.state.Store(int64(limit / (len(states) + 1)))
		return errTooLarge
	}
	e.cfg.sizes.loaded(states)
	for i, c := range cells {
		if withTimers {
			c.timers, err = wire.DecodeTimers(timers[i])
		}
		if withStates && states[i] != "" && err == nil {
			c.stored, err = len(states[i]), e.cfg.Codec.Decode(states[i], c.state)
		}
		if err != nil {
			return wire.StateError{Key: c.key, Err: err}
		}
	}
	return nil
}

// overfull reports whether evict has more to do than the next load would see to.
func (e *engine[S]) overfull() bool {
	return e.cache.bytes > e.share() && e.cache.evicted != e.pending.commits
}

// evict forgets what the Store has by now: all such sightings, and idle cells
// and row caches at random, if they are over the cache's share.
func (e *engine[S]) evict() {
	if e.cache.evicted == e.pending.commits {
		return
	}
	e.cache.evicted = e.pending.commits
	maps.DeleteFunc(e.cache.sightings, func(_ string, s sighting) bool { return s.end <= e.pending.committed })

	share := e.share()
	if e.cache.rowBytes > share {
		for _, c := range e.cache.cells {
			e.takeRowCache(c)
			if e.cache.rowBytes <= share-share/4 {
				break
			}
		}
	}
	if e.cache.bytes <= share {
		return
	}
	for key, c := range e.cache.cells {
		if e.cache.bytes <= share-share/4 {
			return
		}
		if c.wanted <= e.pending.committed && c.cut <= e.pending.commits && c.idle() {
			delete(e.cache.cells, key)
			e.takeRowCache(c)
			e.cache.bytes -= e.weight(c)
			c.state = nil // a chunk or a spare batch may still point to the cell
		}
	}
}
