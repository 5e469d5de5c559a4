package shard

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// decoderSetting is set on a topic once an ordered member has brought a Decoder.
const decoderSetting = "ticklane.decoder"

const (
	// One read of the router has about routeBytes, in at most routeCount entries.
	routeCount = 4000
	routeBytes = 4 << 20
	// Behind a backlog, the cursor is committed after routeStep reads.
	routeStep = 16
)

var errNotOurs = errors.New("the plain stream is for a member with a decoder")

// route takes part in routing until ctx ends. A member without a decoder stands
// back while any group has one, since it would read the entries differently.
func (m *member) route(ctx context.Context) error {
	if m.topic.IsOutput {
		return nil
	}
	if m.decode != nil {
		if err := m.persist(ctx, func() error { return m.group.AnnounceDecoder(ctx) }); err != nil {
			return err
		}
	}
	for {
		err := m.mayRoute(ctx)
		if err == nil {
			err = m.bid(ctx)
		}
		if !errors.Is(err, errNotOurs) {
			return err
		}
		if !sleep(ctx, m.lease) {
			return nil
		}
	}
}

func (m *member) mayRoute(ctx context.Context) error {
	if m.decode != nil {
		return nil
	}
	var theirs bool
	err := m.persist(ctx, func() (err error) {
		theirs, err = m.topic.HasDecoder(ctx)
		return err
	})
	if theirs {
		return errNotOurs
	}
	return err
}

// bid bids for the topic's one router lease, and routes while it holds that.
func (m *member) bid(ctx context.Context) error {
	roster, lease := m.topic.RouterKeys()
	log := m.log.WithOptions(zap.IncreaseLevel(zap.FatalLevel)) // the group's own leases tell of outages
	cfg := coordinator.Config{Roster: roster, Leases: []string{lease}, Name: m.name, TTL: m.lease, Logger: log}
	return coordinator.Run(ctx, m.topic.Client(), cfg, func(ctx context.Context, lease coordinator.Lease) error {
		// A router can stop anywhere: its successor skips what is in the shards.
		routing, cancel := context.WithCancel(ctx)
		defer cancel()
		sources := m.topic.Router().Sources()
		ended := make(chan error, len(sources))
		for _, s := range sources {
			m.background.Go(func() { ended <- (&router{member: m, source: s, token: lease.Token, count: 16}).run(routing) })
		}
		select {
		case <-lease.Handover:
			return nil
		case <-ctx.Done():
			return nil
		case err := <-ended:
			cancel()
			return m.afterRouting(ctx, err)
		}
	})
}

func (m *member) afterRouting(ctx context.Context, err error) error {
	moved := errors.As(err, new(store.MovedError))
	switch {
	case errors.Is(err, errNotOurs) || halts(err):
		return err
	case moved && errors.Is(err, ErrLost):
		// On one server the cursor went back too, and all is routed again. On a Cluster it may not have.
		m.log.Error("records that were routed to a shard are gone from it", zap.Error(err))
		return nil
	case moved:
		return nil // a former router's last frame has landed
	}
	return m.afterLease(ctx, err)
}

// A router moves one source into the shards. Its mark in each shard is the ID
// of the last entry that went there, so no entry goes twice, however a
// successor divides them into frames.
type router struct {
	*member
	source store.Source
	token  string
	pub    *Publisher
	step   store.Routed
	count  int // of the next read
	// These are reused from read to read.
	records []placed
	exts    wire.Ext
}

func (r *router) run(ctx context.Context) error {
	if err := r.start(ctx); err != nil {
		return err
	}
	defer r.pub.abort()
	for ctx.Err() == nil {
		if err := r.advance(ctx); err != nil {
			return err
		}
		if err := r.commit(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// advance forwards a step's entries, and reads the next ones meanwhile. It reads
// none past the step, which the commit might otherwise count as lost.
func (r *router) advance(ctx context.Context) error {
	reads, after := make(chan []store.PlainEntry), r.step.To
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(reads)
		for range routeStep {
			entries, more, err := r.read(ctx, after)
			if len(entries) == 0 {
				return err
			}
			select {
			case reads <- entries:
			case <-ctx.Done():
				return ctx.Err()
			}
			if after = entries[len(entries)-1].Ref; !more {
				break
			}
		}
		return nil
	})
	both.Go(func() error {
		for entries := range reads {
			if err := r.forward(ctx, entries); err != nil {
				return err
			}
		}
		return nil
	})
	return both.Wait()
}

// read returns the next entries, or none after a while, and whether more may be waiting.
func (r *router) read(ctx context.Context, after string) (entries []store.PlainEntry, more bool, err error) {
	err = r.persist(ctx, func() (err error) {
		entries, err = r.source.Read(ctx, after, r.count)
		return err
	})
	if n := len(entries); n > 0 {
		more, r.count = n == r.count, max(1, min(2*r.count, routeCount, routeBytes/(1+entries[n-1].Size())))
	}
	return entries, more, err
}

func (r *router) start(ctx context.Context) error {
	cursor, lost, err := r.source.Route(ctx, r.token, store.Routed{})
	if err != nil {
		return err
	}
	r.reportLoss(lost, "the plain stream")
	r.step = store.Routed{From: cursor, To: cursor}

	r.pub = (&Topic{store: r.topic, log: r.log}).NewPublisher()
	if r.pub.producer, r.pub.keep = "router", 0; r.source.Inbox {
		r.pub.producer = "router:inbox"
	}
	t, err := r.topic.Reload(ctx)
	if err != nil {
		return err
	}
	marks, err := t.Marks(ctx, r.pub.producer)
	r.pub.openLanes(t, marks)
	return err
}

func (r *router) forward(ctx context.Context, entries []store.PlainEntry) error {
	if err := r.mayRoute(ctx); err != nil {
		return err
	}
	r.records, r.exts = r.records[:0], slices.Grow(r.exts, 12*len(entries))
	exts := r.exts
	for i := range entries {
		e := &entries[i]
		rec, err := r.decoder().decode(e, exts)
		switch {
		case err == nil:
			r.records, exts = append(r.records, placed{e.At, rec}), rec.ext[len(rec.ext):]
		case !errors.Is(err, ErrFiltered):
			r.step.Dead = append(r.step.Dead, deadLetter(e, "", err))
		}
		r.step.To, r.step.Count = e.Ref, r.step.Count+1
	}
	return r.pub.enqueueAll(ctx, r.records)
}

func (r *router) commit(ctx context.Context) error {
	if err := r.pub.Flush(ctx); err != nil {
		return err
	}
	return r.persist(ctx, func() error {
		cursor, lost, err := r.source.Route(ctx, r.token, r.step)
		if err == nil {
			r.reportLoss(lost, "the plain stream")
			r.mourn(r.step.Dead)
			r.step = store.Routed{From: cursor, To: cursor}
		}
		return err
	})
}

func (m *member) decoder() Decoder {
	if m.decode == nil {
		return decodeKeyValue
	}
	return m.decode
}

// placed is a record with its position in its source.
type placed struct {
	at wire.ID
	record
}

// enqueueAll is Enqueue for records whose positions the caller knows. They are
// sent together, in as few frames as will hold them.
func (p *Publisher) enqueueAll(ctx context.Context, records []placed) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ready(ctx); err != nil {
		return err
	}
	for i := range records {
		p.at = records[i].at
		p.put(&records[i].record, nil)
	}
	return nil
}

// abort drops what is not yet sent.
func (p *Publisher) abort() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fail(errClosed)
}
