package follow

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ErrGap is what package shard documents.
var ErrGap = errors.New("some records after the cursor are no longer retained")

// CursorAt returns the place before the first record since a time.
func CursorAt(ctx context.Context, t *store.Topic, from time.Time) (Cursor, error) {
	now, err := t.Reload(ctx)
	if err != nil {
		return Cursor{}, err
	}
	at := Cursor{topic: now.Incarnation()}
	for _, g := range now.Since(0) {
		starts, ends, err := g.Seek(ctx, from, nil)
		at.enter(g.Generation())
		if errors.Is(err, store.ErrLost) {
			continue // it has just been retired. If the topic is gone, a scan tells.
		} else if err != nil {
			return at, err
		}
		for _, start := range starts {
			at.counts = append(at.counts, start.Count)
		}
		if !slices.Equal(starts, ends) {
			break
		}
	}
	return at, nil
}

// Scan is shard.ScanFrom. HangUp closes the topic's client.
func Scan(ctx context.Context, t *store.Topic, hangUp func(), log *zap.Logger, at *Cursor, follow bool, visit func(store.Entry) error) error {
	s := sched.Real{}
	reads := round.NewLoop(t.Client(), s, round.Pace{})
	defer reads.Close(context.Background())
	defer context.AfterFunc(ctx, hangUp)()
	now, err := t.Reload(ctx)
	if err != nil {
		return err
	}
	f := New(now, t.Client(), reads, &round.Retrier{Scheduler: s, Log: log, Impatient: true}, round.Pace{})
	defer f.Close()
	defer hangUp()

	for ; err == nil; now, err = t.Reload(ctx) {
		if err := at.place(ctx, now); err != nil {
			return err
		}
		left := now.Since(at.generation)
		switch err := f.scan(ctx, left[0], at, follow && len(left) == 1, visit); {
		case err != nil && !errors.Is(err, store.ErrLost): // if the generation or the topic is gone, the next turn tells
			return err
		case err == nil && len(left) > 1:
			at.enter(left[1].Generation())
		case err == nil && !follow:
			return nil
		case !sched.Sleep(ctx, s, 5*time.Millisecond): // the next is about to open
			return ctx.Err()
		}
	}
	return err
}

// place moves c to the first record that the topic retains, unless it is in one of its generations.
func (c *Cursor) place(ctx context.Context, now *store.Topic) error {
	left, ours := now.Since(c.generation), c.topic == now.Incarnation()
	switch {
	case !ours || len(left) == 0:
	case left[0].Generation() == c.generation:
		return nil
	case now.EndsAt(c.generation, c.counts):
		c.enter(left[0].Generation())
		return nil
	}
	start, err := CursorAt(ctx, now, time.Time{})
	if err == nil {
		if c.generation > 0 {
			err = ErrGap
		}
		*c = start
	}
	return err
}

// resume moves each start over the records of its frame that c has passed. Where c is not in the log, c moves instead.
func (c *Cursor) resume(starts, ends []wire.Position) (err error) {
	counts := make([]uint64, len(starts))
	for i, start := range starts {
		counts[i] = min(max(c.count(i), start.Count), ends[i].Count)
		if counts[i] != c.count(i) {
			err = ErrGap
		}
		starts[i].Count = counts[i]
	}
	c.counts = counts
	return err
}

// scan reads one generation.
func (f *Follower) scan(ctx context.Context, t *store.Topic, from *Cursor, follow bool, visit func(store.Entry) error) error {
	starts, ends, err := t.Seek(ctx, time.Time{}, from.counts)
	if err != nil {
		return err
	}
	if err := from.resume(starts, ends); err != nil {
		return err
	}
	// A shard has at most one read's entries waiting, and its end.
	events, open := make(chan event, 2*len(starts)), 0
	for i, at := range starts {
		if follow || at.Bytes < ends[i].Bytes {
			b := &browser{events: events, end: ends[i]}
			b.sub = f.Follow(store.Log{Topic: t, Shard: i}.Reader(at, ""), b)
			defer b.sub.Stop()
			b.sub.Resume()
			open++
		}
	}
	for open > 0 && err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case e := <-events:
			if b := e.from; !b.done {
				err = b.show(e, follow, visit)
				if b.done {
					open--
				}
			}
		}
	}
	return err
}

// A browser is the Sink of one shard in a scan.
type browser struct {
	sub    *Subscription
	events chan<- event
	end    wire.Position
	done   bool

	mu      sync.Mutex
	waiting []store.Entry
}

type event struct {
	from *browser
	end  error
}

func (b *browser) HasRoom() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) == 0
}

func (b *browser) Push(entries []store.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, entries...)
	if len(b.waiting) == len(entries) {
		b.events <- event{from: b}
	}
}

func (b *browser) End(err error) { b.events <- event{b, err} }

func (b *browser) show(e event, follow bool, visit func(store.Entry) error) error {
	b.mu.Lock()
	entries := b.waiting
	b.waiting = nil
	b.mu.Unlock()
	b.done = e.end != nil || !follow && entries[len(entries)-1].End.Bytes >= b.end.Bytes
	if b.done {
		b.sub.Stop()
	}
	b.sub.Resume()
	for _, entry := range entries {
		if entry.Lost > 0 {
			return store.ErrLost // which has the scan seek anew, and find the gap
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
	switch {
	case errors.Is(e.end, store.ErrSealed):
		return nil
	case errors.Is(e.end, store.ErrRewound):
		return ErrGap
	}
	return e.end
}
