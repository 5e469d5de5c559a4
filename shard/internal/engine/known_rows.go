package engine

import (
	"cmp"
	"slices"

	"github.com/google/btree"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// knownRows are the parts of one key's rows that are in memory. A call takes them from the key's cell,
// keeps them up to date, and gives them back only if it succeeds. They can be dropped at any time.
type knownRows struct {
	tree *btree.BTreeG[stretch]
	// bytes is the size of all, and fetched that of what the present call has read.
	bytes, fetched int
	// applied counts the present call's changes that are entered, and readers its loops over the rows.
	applied, readers int
	page             int
}

// A stretch is a range of names that has no row, but for its first if there is a value.
type stretch struct {
	from, to string
	value    []byte
}

func (s stretch) size() int { return 96 + len(s.from) + len(s.value) }

func newKnownRows() *knownRows {
	return &knownRows{tree: btree.NewG(8, func(a, b stretch) bool { return a.from < b.from })}
}

func (k *knownRows) clone() *knownRows {
	return &knownRows{tree: k.tree.Clone(), bytes: k.bytes, fetched: k.fetched, applied: k.applied}
}

func (k *knownRows) forget() {
	k.tree.Clear(false)
	k.bytes, k.fetched = 0, 0
}

// find returns the stretch that has a name.
func (k *knownRows) find(name string) (s stretch, found bool) {
	k.tree.DescendLessOrEqual(stretch{from: name}, func(before stretch) bool {
		s, found = before, name < before.to
		return false
	})
	return s, found
}

func (k *knownRows) overlapping(s stretch, all []stretch) []stretch {
	k.tree.DescendLessOrEqual(stretch{from: s.to}, func(old stretch) bool {
		if old.from < s.to && s.from < old.to {
			all = append(all, old)
		}
		return s.from < old.from
	})
	slices.Reverse(all)
	return all
}

func (k *knownRows) insert(s stretch) {
	if s.from < s.to {
		if old, replaced := k.tree.ReplaceOrInsert(s); replaced {
			k.bytes -= old.size()
		}
		k.bytes += s.size()
	}
}

// apply enters a key's changes, as far as they touch what is known.
func (k *knownRows) apply(key string, changes []wire.RowChange) {
	var room [4]stretch
	for i := range changes {
		c := &changes[i]
		if c.Key != key || c.Term != "" {
			continue
		}
		for _, old := range k.overlapping(stretch{from: c.From, to: cmp.Or(c.To, wire.LastName)}, room[:0]) {
			if c.Value != nil {
				k.insert(stretch{old.from, c.From, old.value})
				k.insert(stretch{c.From, old.to, c.Value})
			} else if old.value != nil && c.Has(old.from) {
				k.insert(stretch{from: old.from, to: old.to})
			}
		}
	}
}

// fill enters what the Store has answered to a read, as far as nothing else is known.
func (k *knownRows) fill(read wire.Read, rows []wire.Row) {
	s, end := stretch{from: read.From}, cmp.Or(read.To, wire.LastName)
	switch full := len(rows) == read.Limit; {
	case read.Backwards:
		if slices.Reverse(rows); full {
			s.from = rows[0].Name
		}
	case full:
		end = rows[len(rows)-1].Name + "\x00"
	}
	for _, row := range rows {
		s.to = row.Name
		k.fillGaps(s)
		s = stretch{from: row.Name, value: row.Value}
	}
	s.to = end
	k.fillGaps(s)
}

func (k *knownRows) fillGaps(s stretch) {
	var room [4]stretch
	k.fetched += s.size()
	for _, old := range k.overlapping(s, room[:0]) {
		k.insert(stretch{s.from, old.from, s.value})
		s = stretch{from: old.to, to: s.to}
	}
	k.insert(s)
}
