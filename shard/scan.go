package shard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/scan"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Scan calls visit with the records that a topic's shards retain, from a time
// on, and changes nothing. The calls come one at a time, and in order for each
// key. With follow it waits for more until ctx ends, and then returns nil.
//
// It is for looking: as it belongs to no group, nothing is kept for it, and what
// visit does through the record has no effect. An error of visit ends it.
func Scan(ctx context.Context, topic *Topic, from time.Time, follow bool, visit func(*Record) error) error {
	at, err := CursorAt(ctx, topic, from)
	for again := err == nil; again; again = errors.Is(err, ErrGap) {
		err = ScanFrom(ctx, topic, &at, follow, visit)
	}
	if follow && ctx.Err() != nil {
		return nil
	}
	return err
}

// A Cursor is a place among a topic's records, from which any process can scan on, across a
// reshard too. The zero Cursor is before all that is retained. It has a text form and these methods:
//
//	Clone() Cursor            // a cursor that moves apart from this one
//	Passed(key, ID) bool      // whether a record lies before it
//	Pass(key, ID)             // moves it over a record
//	Covers(Cursor) bool       // whether it has passed all that another has
type Cursor = scan.Cursor

// ErrGap is wrapped by the error of a scan whose next records are no longer retained, whose topic was
// deleted, or whose last record Redis has lost. The cursor has then moved to where a scan can go on.
var ErrGap = scan.ErrGap

// CursorAt returns the place before the first record that reached Redis at or after a time.
func CursorAt(ctx context.Context, topic *Topic, from time.Time) (Cursor, error) {
	at, err := scan.CursorAt(ctx, topic.inner, from)
	return at, topic.explainScan(err)
}

// ScanFrom is [Scan] from a cursor, which it moves over each record before it calls visit with that.
func ScanFrom(ctx context.Context, topic *Topic, at *Cursor, follow bool, visit func(*Record) error) error {
	conn := topic.server.connect("", 0)
	defer conn.Close()
	err := scan.Scan(ctx, topic.inner.With(conn.Client), conn.Close, at, follow, func(id wire.ID, serial wire.Serial, r wire.Record, appended time.Time) error {
		return visit((*Record)(engine.View(id, serial, r, appended)))
	})
	if follow && ctx.Err() != nil {
		return nil
	}
	return topic.explainScan(err)
}

func (t *Topic) explainScan(err error) error {
	if err != nil {
		return fmt.Errorf("scan topic %q: %w", t.Name(), err)
	}
	return nil
}
