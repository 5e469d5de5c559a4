// Package scan reads a topic without a group. It merges the streams of each slot by ID, so that one ID says how far it has come there.
package scan

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// ErrGap is what package shard documents.
var ErrGap = errors.New("some records after the cursor are no longer retained")

func idOf(t *topology.Topic) uint32 {
	return max(1, uint32(xxhash.Sum64String(string(t.Incarnation())+t.Path)))
}

// CursorAt returns the place before the first record since a time.
func CursorAt(ctx context.Context, t *topology.Topic, from time.Time) (Cursor, error) {
	if err := t.Look(ctx, t.Slots()...); err != nil {
		return Cursor{}, err
	}
	heads, err := log.ReadHeads(ctx, t.Slots()...)
	if err != nil {
		return Cursor{}, err
	}
	at := Cursor{topic: idOf(t)}
	for _, head := range heads {
		at.places = append(at.places, place{since: min(max(0, wire.MicrosOf(from)), head.Time()+1), trimmed: digest(head.Trimmed())})
	}
	return at, nil
}

// A Visit is given each record, with the time of its frame.
type Visit func(id wire.ID, serial wire.Serial, r wire.Record, appended time.Time) error

// Scan is shard.ScanFrom. HangUp closes the topic's client.
func Scan(ctx context.Context, t *topology.Topic, hangUp func(), at *Cursor, follow bool, visit Visit) error {
	if at.topic != idOf(t) || len(at.places) != len(t.Slots()) {
		start, err := CursorAt(ctx, t, time.Time{})
		if err != nil {
			return err
		}
		foreign := at.topic != 0
		*at = start
		if foreign {
			return ErrGap
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer context.AfterFunc(ctx, hangUp)()
	s := &scan{cursor: at, follow: follow, visit: visit, fail: fail}
	var slots sync.WaitGroup
	for _, slot := range t.Slots()[1:] {
		slots.Go(func() { s.run(ctx, slot) })
	}
	s.run(ctx, t.Home())
	slots.Wait()
	return context.Cause(ctx)
}

// A scan is what the readers of all slots share.
type scan struct {
	follow bool
	fail   context.CancelCauseFunc

	mu     sync.Mutex
	cursor *Cursor
	visit  Visit
}

// maxAstray is how often a reader may lose its way within a second.
const maxAstray = 50

// run begins again whenever the slot's reader has lost its way, and so finds any gap.
func (s *scan) run(ctx context.Context, slot topology.Slot) {
	err, since := errAstray, time.Now()
	for astray := 0; errors.Is(err, errAstray) && astray < maxAstray; astray++ {
		err = (&slotScan{scan: s, slot: slot}).run(ctx)
		if time.Since(since) > time.Second {
			astray, since = 0, time.Now()
		}
	}
	if err != nil {
		s.fail(err)
	}
}

func (s *scan) place(slot int) place {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cursor.places[slot]
}

// skipTo moves the cursor over a gap, unless the scan has ended for another reason.
func (s *scan) skipTo(ctx context.Context, slot int, p place) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.fail(ErrGap)
		s.cursor.places[slot] = p
	}
	return ErrGap
}

// show visits those of an entry's records that the cursor has yet to pass.
func (s *scan) show(ctx context.Context, slot int, e *log.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &s.cursor.places[slot]
	for r := (wire.Record{}); e.Count > 0 && ctx.Err() == nil; {
		id, serial, _ := e.Next(&r)
		if id.Compare(p.after) <= 0 {
			continue
		}
		p.pass(id)
		if err := s.visit(id, serial, r, e.Appended); err != nil {
			s.fail(err)
		}
	}
	return ctx.Err()
}
