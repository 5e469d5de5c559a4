package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// PutRow writes a row of the call's key.
func (c *Call) PutRow(name string, value []byte) {
	if c.allow("put a row", len(c.key)+len(name)+len(value), wire.Check(name, value, nil)) {
		c.rows = append(c.rows, wire.RowChange{Span: wire.OneRow(c.key, name), Value: append([]byte{}, value...)})
	}
}

// DeleteRows removes a span of rows of the call's key.
func (c *Call) DeleteRows(span wire.Span) {
	if c.allow("delete rows", len(c.key)+len(span.From)+len(span.To), wire.Check(span.From, nil, nil)) {
		c.rows = append(c.rows, wire.RowChange{Span: span})
	}
}

// Rows yields a span of rows as they are when it starts, committed or not. If
// the Store fails, so will the call.
func (c *Call) Rows(span wire.Span) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		if c.env.reader == nil {
			return
		}
		for row, err := range c.env.reader.rows(c.env.ctx, span, c.rows) {
			if err != nil {
				c.Fail(fmt.Errorf("read rows: %w", err))
				return
			}
			if !yield(row.Name, row.Value) {
				return
			}
		}
	}
}

// A rowReader is an engine of any state.
type rowReader interface {
	rows(ctx context.Context, span wire.Span, own []wire.RowChange) iter.Seq2[wire.Row, error]
}

// rows lays what is not yet committed over what the Store has. A commit that
// lands meanwhile only makes the Store agree with the overlay.
func (e *engine[S]) rows(ctx context.Context, span wire.Span, own []wire.RowChange) iter.Seq2[wire.Row, error] {
	e.mu.Lock()
	cut, next := e.pending.cutRows, e.pending.changes.Rows
	e.mu.Unlock()
	o := overlay{span: span, named: map[string][]byte{}}
	for _, changes := range [][]wire.RowChange{cut, next, own} {
		for i := range changes {
			o.add(&changes[i])
		}
	}
	return o.over(e.host.Rows(ctx, span))
}

// An overlay is the net effect of some changes on a span.
type overlay struct {
	span    wire.Span
	named   map[string][]byte // nil for a deleted row
	emptied []wire.Span
}

func (o *overlay) add(c *wire.RowChange) {
	switch {
	case !o.span.Overlaps(c.Span):
	case c.IsOneRow():
		o.named[c.From] = c.Value
	default:
		maps.DeleteFunc(o.named, func(name string, _ []byte) bool { return c.Has(name) })
		o.emptied = append(o.emptied, c.Span)
	}
}

func (o *overlay) hides(name string) bool {
	_, named := o.named[name]
	return named || slices.ContainsFunc(o.emptied, func(s wire.Span) bool { return s.Has(name) })
}

func (o *overlay) over(stored iter.Seq2[wire.Row, error]) iter.Seq2[wire.Row, error] {
	var puts []wire.Row
	for name, value := range o.named {
		if value != nil && o.span.Has(name) {
			puts = append(puts, wire.Row{Key: o.span.Key, Name: name, Value: value})
		}
	}
	slices.SortFunc(puts, func(a, b wire.Row) int { return cmp.Compare(a.Name, b.Name) })
	return func(yield func(wire.Row, error) bool) {
		for row, err := range stored {
			for ; err == nil && len(puts) > 0 && puts[0].Name <= row.Name; puts = puts[1:] {
				if !yield(puts[0], nil) {
					return
				}
			}
			if (err != nil || !o.hides(row.Name)) && !yield(row, err) {
				return
			}
		}
		for _, row := range puts {
			if !yield(row, nil) {
				return
			}
		}
	}
}
