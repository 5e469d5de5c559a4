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
)

// PutRow writes a row of the call's key.
func (c *Call) PutRow(name string, value []byte) { c.put("", name, value, false) }

// AddRow is PutRow for a name that is new. With a term it adds an entry to the index.
func (c *Call) AddRow(term, name string, value []byte) { c.put(term, name, value, true) }

func (c *Call) put(term, name string, value []byte, isNew bool) {
	if c.allow("put a row", len(term)+len(c.key)+len(name)+len(value), cmp.Or(wire.Check(name, value, nil), wire.Check(term, nil, nil))) {
		span := wire.OneRow(c.key, name)
		span.Term = term
		c.rows = append(c.rows, wire.RowChange{Span: span, Value: append([]byte{}, value...), New: isNew})
	}
}

// DeleteRows removes a span of rows of the call's key.
func (c *Call) DeleteRows(span wire.Span) {
	if c.allow("delete rows", len(span.Term)+len(c.key)+len(span.From)+len(span.To), cmp.Or(wire.Check(span.From, nil, nil), wire.Check(span.Term, nil, nil))) {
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
		if c.known == nil {
			c.known = newKnownRows()
		}
		known := c.catchUp()
		known.readers++
		defer func() { known.readers-- }()
		for at, end := span.From, cmp.Or(span.To, wire.LastName); at < end; {
			next, found := known.find(at)
			if !found {
				if err := c.fetchFrom(known, at, span); err != nil {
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

// catchUp enters the call's own changes into what is known, but not under the eyes of a loop over that.
func (e *effects) catchUp() *knownRows {
	if e.known.applied < len(e.rows) {
		if e.known.readers > 0 {
			e.known = e.known.clone()
		}
		e.known.apply(e.key, e.rows[e.known.applied:])
		e.known.applied = len(e.rows)
	}
	return e.known
}

// fetchFrom makes a name of a span known, and in the same round trip some rows around it.
func (c *Call) fetchFrom(known *knownRows, at string, span wire.Span) error {
	if known.fetched > maxFetched {
		known.forget()
	}
	reads := []wire.Read{{Span: wire.Span{Key: c.key, From: at, To: span.To}, Limit: minPage}}
	if at != span.From {
		known.page = min(4*max(known.page, minPage), maxPage)
		reads[0].Limit = known.page
	} else if at != "" {
		reads = append(reads, wire.Read{Span: wire.Span{Key: c.key, To: at}, Limit: minPage, Backwards: true})
	}
	pages, uncommitted, err := c.env.source.readRows(c.env.ctx, reads)
	for i, rows := range pages {
		known.fill(reads[i], rows)
	}
	for _, changes := range append(uncommitted[:], c.rows[:known.applied]) {
		known.apply(c.key, changes)
	}
	return err
}
