package shard_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
)

func TestScanShowsWhatIsRetainedAndThenFollows(t *testing.T) {
	t.Parallel()
	const keys = 10
	f := newFixture(t, 4)
	f.publish(keys, 1, 20)
	scan := func(ctx context.Context, from time.Time, follow bool, each func(seen int) error) (seen int, err error) {
		last := map[string]int{}
		err = shard.Scan(ctx, f.topic, from, follow, func(r *shard.Record) error {
			last[r.Key()]++
			if number(r) != last[r.Key()] {
				t.Errorf("%s has %d in place %d", r.Key(), number(r), last[r.Key()])
			}
			seen++
			return each(seen)
		})
		return seen, err
	}
	all, enough := func(int) error { return nil }, errors.New("enough")
	if n, err := scan(t.Context(), time.Time{}, false, all); n != 20*keys || err != nil {
		t.Errorf("from the start: %d records, %v", n, err)
	}
	if n, err := scan(t.Context(), time.Now().Add(time.Hour), false, all); n != 0 || err != nil {
		t.Errorf("from the future: %d records, %v", n, err)
	}
	if n, err := scan(t.Context(), time.Time{}, true, func(int) error { return enough }); n != 1 || !errors.Is(err, enough) {
		t.Errorf("with an error: %d records, %v", n, err)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	n, err := scan(ctx, time.Time{}, true, func(seen int) error {
		switch seen {
		case 20 * keys:
			f.publish(keys, 21, 30)
		case 30 * keys:
			stop()
		}
		return nil
	})
	if n != 30*keys || err != nil {
		t.Errorf("following: %d records, %v", n, err)
	}
}

func TestACursorResumesAfterAnyRecord(t *testing.T) {
	t.Parallel()
	const keys = 5
	f := newFixture(t, 4)
	f.publish(keys, 1, 4)
	f.reshard(2)
	f.publish(keys, 5, 8)
	last, text, enough := map[string]int{}, "", errors.New("enough")
	for n := 0; ; n++ {
		var at shard.Cursor
		if err := at.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		err := shard.ScanFrom(t.Context(), f.topic, &at, false, func(r *shard.Record) error {
			last[r.Key()]++
			if number(r) != last[r.Key()] || !at.Passed(r.Key(), r.ID()) {
				t.Errorf("%s has %d in place %d", r.Key(), number(r), last[r.Key()])
			}
			return enough
		})
		text = at.String()
		if !errors.Is(err, enough) {
			if err != nil || n != 8*keys {
				t.Errorf("the scans ended after %d records: %v", n, err)
			}
			return
		}
	}
}

func TestCopyAlsoSendsWhatAHandlerLeftParked(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.publish(3, 1, 5)
	refuse := func(context.Context, *shard.Record, *struct{}) error { return errors.New("not now") }
	err := shard.Consume(t.Context(), f.topic, "copy", refuse, shard.WithAttempts(1), shard.Drain())
	f.publish(3, 6, 7)
	stream, openErr := shard.Open(t.Context(), f.rdb, "copies")
	to := shard.Stream{Topic: stream, Encode: func(r *shard.Record) []string { return []string{r.Key(), strconv.Itoa(number(r))} }}
	for range 2 {
		err = cmp.Or(err, openErr, shard.Copy(t.Context(), f.topic, "copy", to, shard.Drain()))
	}
	got := map[string]string{}
	for _, entry := range f.rdb.XRange(t.Context(), "copies", "-", "+").Val() {
		for key, n := range entry.Values {
			got[key] += fmt.Sprint(n)
		}
	}
	if err != nil || !slices.Equal(slices.Collect(maps.Values(got)), slices.Repeat([]string{"1234567"}, 3)) {
		t.Errorf("the stream has %v: %v", got, err)
	}
}
