package engine

import (
	"bytes"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// singleRows are those that one call reads by name. They are too scattered to be worth keeping after it.
type singleRows struct {
	// values has nil for a row that is missing, and has applied so many of the call's changes.
	values  map[string][]byte
	applied int
	wanted  []string
}

func (s *singleRows) apply(c *wire.RowChange) {
	switch {
	case c.Term != "":
	case c.IsOneRow():
		if _, known := s.values[c.From]; known {
			s.values[c.From] = c.Value
		}
	default:
		for name := range s.values {
			if c.Has(name) {
				s.values[name] = nil
			}
		}
	}
}

// PrefetchRow has a row fetched along with the next one that the batch reads.
func (c *Call) PrefetchRow(name string) {
	if c.env.source != nil && c.want(name) {
		c.env.prefetching = append(c.env.prefetching, c.effects)
	}
}

// want reports whether the name is the first that waits.
func (e *effects) want(name string) bool {
	if e.single == nil {
		e.single = new(singleRows)
	}
	e.single.wanted = append(e.single.wanted, name)
	return len(e.single.wanted) == 1
}

// Row is Rows for one name.
func (c *Call) Row(name string) ([]byte, bool) {
	value, known := c.singleRow(name)
	if !known && c.env.source != nil {
		keys := c.env.prefetching
		if keys != nil { // without those, keys may read at once
			c.env.prefetching = nil
		}
		if c.want(name) {
			keys = append(keys, c.effects)
		}
		if err := c.env.fetchWanted(keys); err != nil {
			c.Fail(fmt.Errorf("read rows: %w", err))
			return nil, false
		}
		value, _ = c.singleRow(name)
	}
	return bytes.Clone(value), value != nil
}

func (e *effects) singleRow(name string) (value []byte, known bool) {
	s := e.single
	if s == nil {
		return nil, false
	}
	for ; s.applied < len(e.rows); s.applied++ {
		s.apply(&e.rows[s.applied])
	}
	value, known = s.values[name]
	return value, known
}

func (v *env) fetchWanted(keys []*effects) error {
	var reads []wire.Read
	byKey := make(map[string]*singleRows, len(keys))
	for _, e := range keys {
		for _, name := range e.single.wanted {
			reads = append(reads, wire.Read{Span: wire.OneRow(e.key, name), Limit: 1})
		}
		if e.single.values == nil {
			e.single.values = make(map[string][]byte, len(e.single.wanted))
		}
		// Changes that are applied again, in order, leave the same values.
		byKey[e.key], e.single.applied, e.single.wanted = e.single, 0, nil
	}
	pages, uncommitted, err := v.source.readRows(v.ctx, reads)
	for i, rows := range pages {
		values := byKey[reads[i].Key].values
		if values[reads[i].From] = nil; len(rows) > 0 {
			values[reads[i].From] = rows[0].Value
		}
	}
	for _, changes := range uncommitted {
		for i := range changes {
			if s := byKey[changes[i].Key]; s != nil {
				s.apply(&changes[i])
			}
		}
	}
	return err
}
