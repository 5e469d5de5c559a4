package notify

import (
	"context"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

func TestAConflictEnds(t *testing.T) {
	permanent := shard.Permanent(ErrConflict)
	for name, c := range map[string]struct {
		answer, want error
		stop, took   time.Duration
		calls        int
	}{
		"as a dead letter":     {ErrConflict, permanent, time.Hour, maxConflict, 14},
		"despite a long pause": {Later{Err: ErrConflict, Pause: time.Hour}, shard.Permanent(Later{Err: ErrConflict, Pause: time.Hour}), time.Hour, maxConflict, 2},
		"undecided, at a stop": {ErrConflict, ErrConflict, time.Second, time.Second, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			running, cancel := context.WithTimeout(t.Context(), c.stop)
			defer cancel()
			calls, began := 0, time.Now()
			n := Notifier{Logger: zap.NewNop(), Post: func(context.Context, string, []byte) error { calls++; return c.answer }}
			err := delivery{Notifier: n, limit: rate.NewLimiter(rate.Inf, 1), gate: new(gate), running: running}.deliver(t.Context(), new(shard.Record), result{content: ticker.Alert{}}, new(tally))
			if took := time.Since(began); !reflect.DeepEqual(err, c.want) || took != c.took || calls != c.calls {
				t.Errorf("%s: got %#v after %v and %d calls", name, err, took, calls)
			}
		})
	}
}
