package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// A read of a span begins with minPage rows on either side of its start. Pages grow as it goes on.
	minPage, maxPage = 16, 1024
	// maxFetched bounds what one call keeps of the rows that it reads.
	maxFetched = 8 << 20
	// rowChangeBytes is what a change takes beside its texts.
	rowChangeBytes = 96
)

// PutRow writes a row of the call's key.
func (c *Call) PutRow(name string, value []byte) { c.put("", name, value, false) }

// AddRow is PutRow for a name that is new. With a term it adds an entry to the index.
func (c *Call) AddRow(term, name string, value []byte) { c.put(term, name, value, true) }

func (c *Call) put(term, name string, value []byte, isNew bool) {
	if c.allow("put a row", rowChangeBytes+len(term)+len(c.key)+len(name)+len(value), cmp.Or(wire.Check(name, value, nil), wire.Check(term, nil, nil))) {
		span := wire.OneRow(c.key, name)
		span.Term = term
		c.rows = append(c.rows, wire.RowChange{Span: span, Value: append([]byte{}, value...), New: isNew})
	}
}

// DeleteRows removes a span of rows of the call's key.
func (c *Call) DeleteRows(span wire.Span) {
	if c.allow("delete rows", rowChangeBytes+len(span.Term)+len(c.key)+len(span.From)+len(span.To), cmp.Or(wire.Check(span.From, nil, nil), wire.Check(span.Term, nil, nil))) {
		c.rows = append(c.rows, wire.RowChange{Span: span})
	}
}

// A rowSource is an engine of any state.
type rowSource interface {
	// readRows answers all reads, and returns the changes that the answers may lack, in order.
	readRows(ctx context.Context, reads []wire.Read) (pages [][]wire.Row, uncommitted [2][]wire.RowChange, err error)
}

// A commit that lands during the read only makes the Store agree with the changes.
func (e *engine[S]) readRows(ctx context.Context, reads []wire.Read) (pages [][]wire.Row, uncommitted [2][]wire.RowChange, err error) {
	e.mu.Lock()
	uncommitted = [...][]wire.RowChange{e.pending.cutRows, e.pending.changes.Rows}
	e.mu.Unlock()
	pages, err = e.host.ReadRows(ctx, reads)
	return pages, uncommitted, err
}

// Rows yields a span of rows as they are when it starts, committed or not. If
// the Store fails, so will the call.
func (c *Call) Rows(span wire.Span) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		if c.env.source == nil {
			return
		}
		cache := c.catchUp()
		if cache.ranges == nil {
			cache.ranges = newRanges()
		}
		cache.readers++
		defer func() { cache.readers-- }()
		for at, end := span.From, cmp.Or(span.To, wire.LastName); at < end; {
			next, found := cache.find(at)
			if !found {
				if err := c.fetchFrom(cache, at, span); err != nil {
					c.Fail(fmt.Errorf("read rows: %w", err))
					return
				}
				continue
			}
			if next.from == at && next.value != nil && !yield(at, bytes.Clone(next.value)) {
				return
			}
			at = next.to
		}
	}
}

// catchUp enters the call's own changes into its cache, but not under the eyes of a loop over that.
func (e *effects) catchUp() *rowCache {
	if e.rowCache == nil {
		e.rowCache = &rowCache{applied: len(e.rows)}
	}
	if changes := e.rows[e.rowCache.applied:]; len(changes) > 0 {
		if e.rowCache.readers > 0 {
			e.rowCache = e.rowCache.fork()
		}
		e.rowCache.applyToRanges(e.key, changes)
		if e.rowCache.byName != nil {
			for i := range changes {
				e.rowCache.applyToNames(&changes[i])
			}
		}
		e.rowCache.applied = len(e.rows)
	}
	return e.rowCache
}

// trimRowCache leaves of the cache what is worth keeping after the call, up to date.
func (e *effects) trimRowCache() {
	if e.rowCache.ranges == nil {
		e.rowCache = nil
		return
	}
	e.rowCache.byName = nil
	e.catchUp()
}

// fetchFrom puts a name of a span in the cache, and in the same round trip some rows around it.
func (c *Call) fetchFrom(cache *rowCache, at string, span wire.Span) error {
	if cache.fetched > maxFetched {
		cache.forgetRanges()
	}
	reads := []wire.Read{{Span: wire.Span{Key: c.key, From: at, To: span.To}, Limit: minPage}}
	if at != span.From {
		cache.page = min(4*max(cache.page, minPage), maxPage)
		reads[0].Limit = cache.page
	} else if at != "" {
		reads = append(reads, wire.Read{Span: wire.Span{Key: c.key, To: at}, Limit: minPage, Backwards: true})
	}
	pages, uncommitted, err := c.env.source.readRows(c.env.ctx, reads)
	for i, rows := range pages {
		cache.fill(reads[i], rows)
	}
	for _, changes := range append(uncommitted[:], c.rows[:cache.applied]) {
		cache.applyToRanges(c.key, changes)
	}
	return err
}

// PrefetchRow has a row fetched along with the next one that the batch reads.
func (c *Call) PrefetchRow(name string) {
	if c.env.source != nil && c.want(name) {
		c.env.prefetching = append(c.env.prefetching, c.effects)
	}
}

// want reports whether the name is the first that waits.
func (e *effects) want(name string) bool {
	e.wanted = append(e.wanted, name)
	return len(e.wanted) == 1
}

// Row is Rows for one name.
func (c *Call) Row(name string) ([]byte, bool) {
	if c.env.source == nil {
		return nil, false
	}
	value, cached := c.catchUp().get(name)
	if !cached {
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
		value = c.rowCache.byName[name]
	}
	return bytes.Clone(value), value != nil
}

// fetchWanted puts the wanted rows of some keys in their caches, in one round trip.
func (v *env) fetchWanted(keys []*effects) error {
	var reads []wire.Read
	byKey := make(map[string]*rowCache, len(keys))
	for _, e := range keys {
		for _, name := range e.wanted {
			reads = append(reads, wire.Read{Span: wire.OneRow(e.key, name), Limit: 1})
		}
		cache := e.catchUp()
		if cache.byName == nil {
			cache.byName = make(map[string][]byte, len(e.wanted))
		}
		byKey[e.key], e.wanted = cache, nil
	}
	pages, uncommitted, err := v.source.readRows(v.ctx, reads)
	for i, rows := range pages {
		var value []byte
		if len(rows) > 0 {
			value = rows[0].Value
		}
		byKey[reads[i].Key].byName[reads[i].From] = value
	}
	for _, changes := range uncommitted {
		for i := range changes {
			if cache := byKey[changes[i].Key]; cache != nil {
				cache.applyToNames(&changes[i])
			}
		}
	}
	for _, e := range keys {
		for i := range e.rows {
			e.rowCache.applyToNames(&e.rows[i])
		}
	}
	return err
}
