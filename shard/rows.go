package shard

import (
	"context"
	"errors"
	"iter"

	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// PutRow stores a named value under r's key. Rows suit what is too large to
// rewrite with the state at every commit. A name has at most 1 KiB and a value
// 1 MiB, and one call's rows and outputs 512 MiB in all.
func (r *Record) PutRow(name string, value []byte) { r.call().PutRow(name, value) }

// AddRow is [Record.PutRow] for a name that the key is known not to have, which costs Redis
// half as much. If it has, both values stay until the name is next written.
func (r *Record) AddRow(name string, value []byte) { r.call().AddRow("", name, value) }

// DeleteRow removes a row of r's key.
func (r *Record) DeleteRow(name string) { r.call().DeleteRows(wire.OneRow(r.Key(), name)) }

// DeleteRows removes the rows that [Record.Rows] would yield, without reading them.
func (r *Record) DeleteRows(from, to string) {
	r.call().DeleteRows(wire.Span{Key: r.Key(), From: from, To: to})
}

// Rows yields the rows of r's key with from <= name < to, in the order of their
// names' bytes. A to of "" is no bound. It sees all that was written before it
// starts, committed or not. An ordered member keeps the rows around those that it has read: see
// [WithCache]. Others cost a round trip to Redis. If that fails, it yields nothing more
// and the call fails, whatever the handler returns.
//
// In competing mode only a handler with a state is safe from a concurrent write.
func (r *Record) Rows(from, to string) iter.Seq2[string, []byte] {
	return r.call().Rows(wire.Span{Key: r.Key(), From: from, To: to})
}

// Row is [Record.Rows] for one name. Unless the row is in memory, it costs a round trip: see [Record.PrefetchRow].
func (r *Record) Row(name string) (value []byte, ok bool) {
	return r.call().Row(name)
}

// PrefetchRow tells a batch that [Record.Row] will be asked for a name. The batch's next call of
// that fetches all such rows along. The batch must not read on several goroutines then.
func (r *Record) PrefetchRow(name string) { r.call().PrefetchRow(name) }

var errNoTerm = errors.New("a term of the index cannot be empty")

// AddIndex lists a value of r's key under a term, where [Index] finds it beside those of other keys: think
// of a customer's orders. It is committed with the state, and its name must be new, as for [Record.AddRow].
// The limits are those of a row, and a term has 1 to 1,024 bytes.
func (r *Record) AddIndex(term, name string, value []byte) {
	r.call().AddRow(term, name, value)
	if term == "" {
		r.call().Fail(errNoTerm)
	}
}

// DeleteIndex removes what r's key has under a term with from <= name < to. A to of "" is no bound.
func (r *Record) DeleteIndex(term, from, to string) {
	r.call().DeleteRows(wire.Span{Term: term, Key: r.Key(), From: from, To: to})
	if term == "" {
		r.call().Fail(errNoTerm)
	}
}

// Rows calls visit with each row that a group has committed for a key, in the
// range and the order of [Record.Rows]. An error of visit ends it.
func Rows(ctx context.Context, topic *Topic, group, key, from, to string, visit func(name string, value []byte) error) error {
	g, err := topic.inner.Group(ctx, group)
	if err != nil {
		return topic.explainRead(group, err)
	}
	for row, err := range task.OfKey(g, key).Rows(ctx, wire.Span{Key: key, From: from, To: to}) {
		if err == nil {
			err = visit(row.Name, row.Value)
		}
		if err != nil {
			return topic.explainRead(group, err)
		}
	}
	return nil
}

// Index calls visit with all that a group has committed under a term, in no order. It asks
// every slot, in one round trip, and reads nothing else. An error of visit ends it.
func Index(ctx context.Context, topic *Topic, group, term string, visit func(key, name string, value []byte) error) error {
	var rows []wire.Row
	g, err := topic.inner.Group(ctx, group)
	if err == nil {
		rows, err = task.Indexed(ctx, g, term)
	}
	err = topic.explainRead(group, err)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = visit(rows[i].Key, rows[i].Name, rows[i].Value)
	}
	return err
}
