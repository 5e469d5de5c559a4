//go:build unix

package library_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

// To the next owner, a lease that is lost during a call looks like a process
// that the record has killed.
func TestLapsingLeasesHoldNoHealthyKey(t *testing.T) {
	t.Parallel()
	const lapses = 8 // more than a record that does kill is allowed
	r := newRig(t, redistest.Client(t, redistest.Addr(t)), ordered, 1)
	r.publish(0, 100)
	var calls atomic.Int32
	r.join(r.topic, func(ctx context.Context, rec *shard.Record, s *tally.State) error {
		if rec.Key() == "k0" && calls.Add(1) <= lapses {
			r.usurp(time.UnixMilli(0))
		}
		return tally.Handle(ctx, rec, s)
	})
	r.wantClean(100)
}
