package shard

import (
	"context"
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
	shards, reading := errgroup.WithContext(ctx)
	defer context.AfterFunc(reading, hangUp)()
	for i := range t.Shards() {
		shards.Go(func() error { return s.read(reading, t, i) })
	}
	if err := shards.Wait(); err != nil && (ctx.Err() == nil || !follow) {
		return fmt.Errorf("scan topic %q: %w", topic.Name(), err)
	}
	return nil
}

type scan struct {
	from   time.Time
	follow bool

	mu    sync.Mutex
	visit func(*Record) error
	err   error // of visit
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
