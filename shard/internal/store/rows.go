package store

import (
	"context"
	"iter"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ReadRows answers all reads, in one round trip.
func (k Task) ReadRows(ctx context.Context, reads []wire.Read) ([][]wire.Row, error) {
	key, calls := k.key(partRows), make([]*Call, len(reads))
	for i, r := range reads {
		if from, to := r.Bounds(); r.Backwards {
			calls[i] = command("ZRANGE", key, to, from, "BYLEX", "REV", "LIMIT", 0, r.Limit)
		} else {
			calls[i] = command("ZRANGE", key, from, to, "BYLEX", "LIMIT", 0, r.Limit)
		}
	}
	if err := k.Topic.run(ctx, calls...); err != nil {
		return nil, err
	}
	pages := make([][]wire.Row, len(reads))
	for i, c := range calls {
		for member := range c.Reply.items() {
			pages[i] = append(pages[i], wire.DecodeRow(member.text()))
		}
	}
	return pages, nil
}

// Rows yields a span's rows in the order of their names. Its pages start small, since most readers stop early.
func (k Task) Rows(ctx context.Context, span wire.Span) iter.Seq2[wire.Row, error] {
	return func(yield func(wire.Row, error) bool) {
		for read := (wire.Read{Span: span, Limit: 16}); ; read.Limit = min(4*read.Limit, page) {
			pages, err := k.ReadRows(ctx, []wire.Read{read})
			if err != nil {
				yield(wire.Row{}, err)
				return
			}
			for _, row := range pages[0] {
				if read.Span = span.After(row.Name); !yield(row, nil) {
					return
				}
			}
			if len(pages[0]) < read.Limit {
				return
			}
		}
	}
}

// Indexed returns the entries of a term, from all of the group's tasks.
func (g *Group) Indexed(ctx context.Context, term string) (rows []wire.Row, err error) {
	from, to := wire.TermBounds(term)
	next := func(key, from string) *Call { return command("ZRANGE", key, from, to, "BYLEX", "LIMIT", 0, page) }
	var calls []*Call
	keys := map[*Call]string{}
	for _, task := range g.Tasks() {
		calls = append(calls, next(task.key(partRows), from))
		keys[calls[len(calls)-1]] = task.key(partRows)
	}
	for len(calls) > 0 {
		if err := g.Topic.run(ctx, calls...); err != nil {
			return nil, err
		}
		for i, c := range calls {
			for member := range c.Reply.items() {
				rows = append(rows, wire.DecodeRow(member.text()))
			}
			if calls[i] = nil; c.Reply.len() == page {
				calls[i] = next(keys[c], "("+c.Reply.at(page-1).text())
				keys[calls[i]] = keys[c]
			}
		}
		calls = slices.DeleteFunc(calls, func(c *Call) bool { return c == nil })
	}
	return rows, nil
}
