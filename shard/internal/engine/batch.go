package engine

import (
	"context"
	"iter"
	"slices"
	"time"
)

// A Batch is what one call of a handler gets: some keys, each with its state and
// its next records. Its memory is used again for the next.
type Batch[S any] struct {
	calls []Call
	parts []*part[S]
	env   env
	// span is that of the policy.
	span time.Duration
	// finished has the records and the effects' bytes of the parts that have left.
	finished struct{ records, bytes int }
	// used is the most calls that it has had since it was last cleared.
	used int
	// byKey is the memory of ByKey.
	byKey any
}

// A part is one key's share of a batch.
type part[S any] struct {
	effects
	// state is a copy of the cell's. After a success the two change places.
	state *S
	cell  *cell[S]
	batch *Batch[S]

	// Its records are linked from first to last. The first so many of them lead the cell's queue.
	first, last, records, parked int
	fired                        bool // the first is a timer
	barred                       bool // has barred its key
}

// A Handler works on a batch. Its error fails all of that.
type Handler[S any] func(context.Context, *Batch[S]) error

// Single returns the handler of batches that have one record, whose failure is its key's.
func Single[S any](handle func(context.Context, *Call, *S) error) Handler[S] {
	return func(ctx context.Context, b *Batch[S]) error {
		c := &b.calls[0]
		c.Fail(handle(ctx, c, b.parts[0].state))
		return nil
	}
}

// ByKey returns a batch in its user's types: a K for each key, with an R for each record.
func ByKey[S, K, R any](b *Batch[S], record func(*Call) R, key func(string, *S, []R) K) []K {
	type memory struct {
		keys    []K
		records []R
	}
	m, ok := b.byKey.(*memory)
	if !ok {
		m = new(memory)
		b.byKey = m
	}
	m.keys, m.records = slices.Grow(m.keys[:0], len(b.parts)), slices.Grow(m.records[:0], len(b.calls))
	keys, records := m.keys[:len(b.parts)], m.records
	for i, p := range b.parts {
		for c := range p.calls() {
			records = append(records, record(c))
		}
		keys[i], records = key(p.key, p.state, slices.Clip(records)), records[len(records):]
	}
	return keys
}

func (p *part[S]) calls() iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		for i, n := p.first, 0; n < p.records && yield(&p.batch.calls[i]); n++ {
			i = p.batch.calls[i].next
		}
	}
}

// spans reports whether a record of this time may follow p's. If not, those could set a timer that has to fire before it.
func (p *part[S]) spans(next time.Time) bool {
	return p.batch.span == 0 || next.Sub(p.batch.calls[p.first].time) < p.batch.span
}

func (b *Batch[S]) reset() {
	b.finished.records, b.finished.bytes = 0, 0
	b.used = max(b.used, len(b.calls))
	b.calls, b.parts = b.calls[:0], b.parts[:0]
	if b.env.prefetching != nil {
		b.env.prefetching = nil
	}
}

// clear lets go of the records and of large outputs, for as long as b is idle.
func (b *Batch[S]) clear() {
	b.reset()
	clear(b.calls[:min(b.used+1, cap(b.calls))])
	for _, p := range b.parts[:min(b.used, cap(b.parts))] {
		if p != nil && (cap(p.buf) > 1<<10 || cap(p.rows) > 0 || p.rowCache != nil) {
			p.effects = effects{env: p.env, zero: p.zero}
		}
	}
	b.used = 0
}

// spare returns the place of the next record, which add then counts.
func (b *Batch[S]) spare() *Call {
	n := len(b.calls)
	if n == cap(b.calls) {
		b.calls = slices.Grow(b.calls, 1)
	}
	return &b.calls[:n+1][n]
}

// add gives the spare record to its key's part.
func (b *Batch[S]) add(c *cell[S]) *part[S] {
	n, p := len(b.calls), c.part
	b.calls = b.calls[:n+1]
	if p == nil {
		p = b.addPart(c)
		p.first = n
	} else {
		b.calls[p.last].next, b.calls[p.last].followed = n, true
	}
	p.last, p.records, b.calls[n].effects, b.calls[n].followed = n, p.records+1, &p.effects, false
	return p
}

func (b *Batch[S]) addPart(c *cell[S]) *part[S] {
	n := len(b.parts)
	b.parts = slices.Grow(b.parts, 1)[:n+1]
	if b.parts[n] == nil {
		p := &part[S]{effects: effects{env: &b.env}, state: new(S), batch: b}
		b.parts[n], p.zero = p, func() { *p.state = *new(S) }
	}
	p := b.parts[n]
	p.reset()
	p.key, p.timers, p.cell, p.records, p.parked, p.fired = c.key, c.timers, c, 0, 0, false
	*p.state, c.part = *c.state, p
	return p
}
