package engine

import (
	"cmp"
	"slices"

	"github.com/google/btree"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A rowCache is the parts of one key's rows that are in memory. A call takes it from the key's cell,
// keeps it up to date, and gives it back only if it succeeds. It can be dropped at any time.
type rowCache struct {
	// ranges has what was read in spans. It is nil until one is read.
	ranges *btree.BTreeG[rowRange]
	// No range reaches past end.
	end string
	// byName has what was read by name, with nil for a row that is missing. Such rows are too scattered
	// to be worth keeping after the call, and in the tree they would cost several times as much.
	byName map[string][]byte
	// bytes is the size of the ranges, and fetched that of those which the present call has read.
	bytes, fetched int
	// applied counts the present call's changes that are entered, and readers its loops over the ranges.
	applied, readers int
	page             int
}

// A rowRange is a range of names that has no row, but for its first if there is a value.
type rowRange struct {
	from, to string
	value    []byte
}

func (r rowRange) size() int { return 96 + len(r.from) + len(r.value) }

func newRanges() *btree.BTreeG[rowRange] {
	return btree.NewG(8, func(a, b rowRange) bool { return a.from < b.from })
}

// fork returns the cache to go on with, and leaves k's ranges as they are for its readers.
func (k *rowCache) fork() *rowCache {
	return &rowCache{ranges: k.ranges.Clone(), end: k.end, byName: k.byName, bytes: k.bytes, fetched: k.fetched, applied: k.applied}
}

func (k *rowCache) forgetRanges() {
	k.ranges.Clear(false)
	k.bytes, k.fetched = 0, 0
}

// get returns a row's value, which is nil if there is no such row, and whether the cache can tell.
func (k *rowCache) get(name string) (value []byte, cached bool) {
	value, cached = k.byName[name]
	if cached || k.ranges == nil {
		return value, cached
	}
	r, cached := k.find(name)
	if r.from != name {
		return nil, cached
	}
	return r.value, cached
}

// find returns the range that has a name.
func (k *rowCache) find(name string) (r rowRange, found bool) {
	k.ranges.DescendLessOrEqual(rowRange{from: name}, func(before rowRange) bool {
		r, found = before, name < before.to
		return false
	})
	return r, found
}

func (k *rowCache) overlapping(r rowRange, all []rowRange) []rowRange {
	k.ranges.DescendLessOrEqual(rowRange{from: r.to}, func(old rowRange) bool {
		if old.from < r.to && r.from < old.to {
			all = append(all, old)
		}
		return r.from < old.from
	})
	slices.Reverse(all)
	return all
}

func (k *rowCache) insert(r rowRange) {
	if r.from < r.to {
		if old, replaced := k.ranges.ReplaceOrInsert(r); replaced {
			k.bytes -= old.size()
		}
		k.bytes, k.end = k.bytes+r.size(), max(k.end, r.to)
	}
}

// applyToRanges enters a key's changes, as far as they touch the ranges.
// Changes that are entered again, in order, leave the same values.
func (k *rowCache) applyToRanges(key string, changes []wire.RowChange) {
	if k.ranges == nil {
		return
	}
	var room [4]rowRange
	for i := range changes {
		c := &changes[i]
		if c.Key != key || c.Term != "" || c.From >= k.end {
			continue
		}
		for _, old := range k.overlapping(rowRange{from: c.From, to: cmp.Or(c.To, wire.LastName)}, room[:0]) {
			if c.Value != nil {
				k.insert(rowRange{old.from, c.From, old.value})
				k.insert(rowRange{c.From, old.to, c.Value})
			} else if old.value != nil && c.Has(old.from) {
				k.insert(rowRange{from: old.from, to: old.to})
			}
		}
	}
}

// applyToNames is applyToRanges for the rows that were read by name, and one change of the cache's key.
func (k *rowCache) applyToNames(c *wire.RowChange) {
	switch {
	case c.Term != "":
	case c.IsOneRow():
		if _, cached := k.byName[c.From]; cached {
			k.byName[c.From] = c.Value
		}
	default:
		for name := range k.byName {
			if c.Has(name) {
				k.byName[name] = nil
			}
		}
	}
}

// fill enters what the Store has answered to a read of a span, as far as no range covers it.
func (k *rowCache) fill(read wire.Read, rows []wire.Row) {
	r, end := rowRange{from: read.From}, cmp.Or(read.To, wire.LastName)
	switch full := len(rows) == read.Limit; {
	case read.Backwards:
		slices.Reverse(rows)
		if full {
			r.from = rows[0].Name
		}
	case full:
		end = rows[len(rows)-1].Name + "\x00"
	}
	for _, row := range rows {
		r.to = row.Name
		k.fillGaps(r)
		r = rowRange{from: row.Name, value: row.Value}
	}
	r.to = end
	k.fillGaps(r)
}

func (k *rowCache) fillGaps(r rowRange) {
	var room [4]rowRange
	k.fetched += r.size()
	for _, old := range k.overlapping(r, room[:0]) {
		k.insert(rowRange{r.from, old.from, r.value})
		r = rowRange{from: old.to, to: r.to}
	}
	k.insert(r)
}
