package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Scan calls visit with the records that a topic's shards retain, from a time
// on, and changes nothing. The calls come one at a time, and in order for each
// key. With follow it waits for more until ctx ends, and then returns nil.
//
// It is for looking: as it belongs to no group, nothing is kept for it, and what
// visit does through the record has no effect. An error of visit ends it.
func Scan(ctx context.Context, topic *Topic, from time.Time, follow bool, visit func(*Record) error) error {
	t, hangUp := privately(topic.store)
	defer hangUp()
	s := &scan{from: from, follow: follow, visit: visit}
	if err := s.readAll(ctx, t, hangUp); err != nil && (ctx.Err() == nil || !follow) {
		return fmt.Errorf("scan topic %q: %w", topic.Name(), err)
	}
	return nil
}

type scan struct {
	from   time.Time
	follow bool

	mu    sync.Mutex
	visit func(*Record) error
	err   error // the first
}

// readAll reads one generation after another.
func (s *scan) readAll(ctx context.Context, t *store.Topic, hangUp func()) error {
	defer context.AfterFunc(ctx, hangUp)()
	for done := 0; ; {
		now, err := t.Reload(ctx)
		if err != nil {
			return err
		}
		left := now.Since(done + 1)
		if len(left) == 0 {
			if !s.follow || !sleep(ctx, hurryEvery) { // the next is about to open
				return nil
			}
			continue
		}
		var shards errgroup.Group
		for i := range left[0].Shards() {
			shards.Go(func() error {
				err := s.read(ctx, left[0], i)
				if err != nil {
					s.fail(err)
					hangUp() // which ends the other shards' reads
				}
				return err
			})
		}
		if shards.Wait() != nil {
			return s.err
		}
		done = left[0].Generation()
	}
}

func (s *scan) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, err)
}

func (s *scan) read(ctx context.Context, t *store.Topic, shard int) error {
	reader, end, err := t.Browse(ctx, shard, s.from)
	for err == nil && (s.follow || !reader.Reached(end)) {
		var entries []store.Entry
		entries, err = reader.Read(ctx)
		if err := s.show(entries); err != nil {
			return err
		}
	}
	// A generation that is gone was handled by all. If the topic is, Reload tells.
	if errors.Is(err, store.ErrSealed) || errors.Is(err, ErrLost) {
		return nil
	}
	return err
}

func (s *scan) show(entries []store.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range entries {
		for r, id := (wire.Record{}), e.First; s.err == nil && e.Records.Next(&r); id.Minor++ {
			s.err = s.visit((*Record)(engine.View(id, r, e.Appended)))
		}
	}
	return s.err
}
