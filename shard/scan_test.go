package shard_test

import (
	"context"
	"errors"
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
			if last[r.Key()]++; number(r) != last[r.Key()] {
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
