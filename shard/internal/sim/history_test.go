package sim

import "slices"

// A history can undo what any master has done since any moment.
type history struct {
	// now is the present moment, which the server moves on with each request that writes.
	now      int
	changes  []change
	masterOf func(key string) string
}

type change struct {
	moment int
	master string
	undo   func()
}

func (h *history) note(key string, undo func()) {
	h.changes = append(h.changes, change{h.now, h.masterOf(key), undo})
}

// moments returns those after one at which a master has written, in order.
func (h *history) moments(master string, after int) (moments []int) {
	for _, c := range h.changes {
		if c.master == master && c.moment > after {
			moments = append(moments, c.moment)
		}
	}
	return slices.Compact(moments)
}

// undo takes a master back to just before a moment.
func (h *history) undo(master string, from int) {
	undone := func(c change) bool { return c.master == master && c.moment >= from }
	for _, c := range slices.Backward(h.changes) {
		if undone(c) {
			c.undo()
		}
	}
	h.changes = slices.DeleteFunc(h.changes, undone)
}

// put sets an entry of a map, which goes back with a key's master.
func put[K comparable, V any](h *history, key string, in map[K]V, name K, value V) {
	keep(h, key, in, name)
	in[name] = value
}

func remove[K comparable, V any](h *history, key string, in map[K]V, name K) bool {
	_, had := in[name]
	if had {
		keep(h, key, in, name)
		delete(in, name)
	}
	return had
}

func keep[K comparable, V any](h *history, key string, in map[K]V, name K) {
	was, had := in[name]
	h.note(key, func() {
		if had {
			in[name] = was
		} else {
			delete(in, name)
		}
	})
}
