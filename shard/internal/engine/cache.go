package engine

import (
	"context"
	"maps"
	"time"
	"unsafe"
)

// A cell is all that the engine knows of one key.
type cell[S any] struct {
	key     string
	running bool
	// queue holds the key's parked records, in order. A running record is
	// its first, or is older than all of them.
	queue []*parked[S]
	retry *time.Timer // set while the first of queue waits out its back-off

	dirty   bool
	deleted bool
	wanted  uint64 // the number of the last record that needs the cell
	cut     uint64 // the number of the last Cut that wrote the key
	stored  int    // bytes of the state as last loaded or written

	// state is replaced, never changed in place.
	state *S
}

// weight estimates the memory of a cell and its slot in the map.
func (e *Engine[S]) weight(c *cell[S]) int {
	const slot = 48
	return int(unsafe.Sizeof(*c)+unsafe.Sizeof(*c.state)) + slot + len(c.key) + 2*c.stored
}

// share is this engine's part of CacheBytes.
func (e *Engine[S]) share() int { return e.CacheBytes / max(1, int(e.Shared.engines.Load())) }

// cell returns the key's cell. A new one is added to missing, and must be loaded.
func (e *Engine[S]) cell(key []byte, missing *[]*cell[S]) *cell[S] {
	c := e.cells[string(key)]
	if c == nil {
		c = &cell[S]{key: string(key), state: new(S)}
		e.cells[c.key] = c
		*missing = append(*missing, c)
	}
	return c
}

// load fetches the states of new cells in one call. If that fails it forgets
// them, so that nothing can overwrite a state that was not read.
func (e *Engine[S]) load(ctx context.Context, cells []*cell[S]) error {
	if len(cells) == 0 {
		return nil
	}
	if err := e.fetch(ctx, cells); err != nil {
		for _, c := range cells {
			delete(e.cells, c.key)
		}
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range cells {
		e.cached += e.weight(c)
	}
	return nil
}

func (e *Engine[S]) fetch(ctx context.Context, cells []*cell[S]) error {
	if e.Codec.stateless {
		return nil
	}
	keys := make([]string, len(cells))
	for i, c := range cells {
		keys[i] = c.key
	}
	stored, err := e.store.States(ctx, keys)
	if err != nil {
		return err
	}
	for i, c := range cells {
		if c.stored = len(stored[i]); c.stored > 0 {
			if err := e.Codec.Decode(stored[i], c.state); err != nil {
				return StateError{c.key, err}
			}
		}
	}
	return nil
}

// tidy forgets what the Store has by now: all such sightings, and idle cells
// at random if the cache is over its share.
func (e *Engine[S]) tidy() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.tidied == e.commits {
		return
	}
	e.tidied = e.commits
	maps.DeleteFunc(e.sightings, func(_ string, s sighting) bool { return s.end <= e.committed })

	share := e.share()
	if e.cached <= share {
		return
	}
	for key, c := range e.cells {
		if e.cached <= share-share/4 {
			return
		}
		if c.wanted <= e.committed && c.cut <= e.commits && !c.dirty && !c.running && len(c.queue) == 0 {
			delete(e.cells, key)
			e.cached -= e.weight(c)
		}
	}
}
