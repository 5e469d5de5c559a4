package task

import (
	"context"
	"iter"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ReadRows answers all reads, in one round trip.
func (k Task) ReadRows(ctx context.Context, reads []wire.Read) ([][]wire.Row, error) {
	key, calls := k.Key(topology.Rows), make([]*resp.Call, len(reads))
	for i, r := range reads {
		if from, to := r.Bounds(); r.Backwards {
			calls[i] = resp.Command("ZRANGE", key, to, from, "BYLEX", "REV", "LIMIT", 0, r.Limit)
		} else {
			calls[i] = resp.Command("ZRANGE", key, from, to, "BYLEX", "LIMIT", 0, r.Limit)
		}
	}
	if err := k.Topic.Run(ctx, calls...); err != nil {
		return nil, err
	}
	pages := make([][]wire.Row, len(reads))
	for i, c := range calls {
		for member := range c.Reply.Items() {
			pages[i] = append(pages[i], wire.DecodeRow(member.Text()))
		}
	}
	return pages, nil
}

// Rows yields a span's rows in the order of their names. Its pages start small, since most readers stop early.
func (k Task) Rows(ctx context.Context, span wire.Span) iter.Seq2[wire.Row, error] {
	return func(yield func(wire.Row, error) bool) {
		for read := (wire.Read{Span: span, Limit: 16}); ; read.Limit = min(4*read.Limit, script.Page) {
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
func Indexed(ctx context.Context, g *topology.Group, term string) (rows []wire.Row, err error) {
	from, to := wire.TermBounds(term)
	next := func(key, from string) *resp.Call {
		return resp.Command("ZRANGE", key, from, to, "BYLEX", "LIMIT", 0, script.Page)
	}
	var calls []*resp.Call
	keys := map[*resp.Call]string{}
	for _, task := range All(g) {
		calls = append(calls, next(task.Key(topology.Rows), from))
		keys[calls[len(calls)-1]] = task.Key(topology.Rows)
	}
	for len(calls) > 0 {
		if err := g.Topic.Run(ctx, calls...); err != nil {
			return nil, err
		}
		for i, c := range calls {
			for member := range c.Reply.Items() {
				rows = append(rows, wire.DecodeRow(member.Text()))
			}
			if calls[i] = nil; c.Reply.Len() == script.Page {
				calls[i] = next(keys[c], "("+c.Reply.At(script.Page-1).Text())
				keys[calls[i]] = keys[c]
			}
		}
		calls = slices.DeleteFunc(calls, func(c *resp.Call) bool { return c == nil })
	}
	return rows, nil
}
