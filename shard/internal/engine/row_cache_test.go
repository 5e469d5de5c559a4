package engine

import (
	"context"
	"testing"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// storedRows is a rowSource with fewer rows than a page, in order.
type storedRows struct {
	rows       []wire.Row
	roundTrips int
}

func (s *storedRows) readRows(_ context.Context, reads []wire.Read) (pages [][]wire.Row, uncommitted [2][]wire.RowChange, err error) {
	s.roundTrips++
	pages = make([][]wire.Row, len(reads))
	for i, read := range reads {
		for _, row := range s.rows {
			if read.Has(row.Name) {
				pages[i] = append(pages[i], row)
			}
		}
	}
	return pages, uncommitted, nil
}

func TestReadsByNameAndOfSpansShareACache(t *testing.T) {
	source := &storedRows{rows: []wire.Row{{Name: "a", Value: []byte("1")}, {Name: "b", Value: []byte("2")}, {Name: "x", Value: []byte("3")}}}
	c := &Call{effects: &effects{key: "k", env: &env{source: source}}}
	want := func(name, value string, roundTrips int) {
		t.Helper()
		got, ok := c.Row(name)
		if string(got) != value || ok != (value != "") || source.roundTrips != roundTrips {
			t.Fatalf("row %s is %q (%t) after %d round trips, want %q after %d", name, got, ok, source.roundTrips, value, roundTrips)
		}
	}

	want("x", "3", 1)
	c.trimRowCache()
	if c.rowCache != nil {
		t.Fatal("a row that was only read by name outlives its call")
	}

	c.PrefetchRow("y")
	want("x", "3", 2)
	want("y", "", 2)
	var seen string
	for _, value := range c.Rows(wire.Span{Key: "k", To: "c"}) {
		seen += string(value)
		c.PutRow("b", []byte("4"))
		c.PutRow("y", []byte("5"))
		want("b", "4", 3)
		want("y", "5", 3)
	}
	if seen != "12" {
		t.Fatalf("the loop saw %q, want the rows as they were at its start", seen)
	}
	want("a", "1", 3)
	want("ab", "", 3)
	c.DeleteRows(wire.Span{Key: "k", From: "b", To: "y"})
	want("b", "", 3)
	want("x", "", 3)

	c.trimRowCache()
	want("a", "1", 3)
	want("y", "5", 4)
}
