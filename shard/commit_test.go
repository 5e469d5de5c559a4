package shard_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func TestACommitWaitsUntilSomethingNeedsIt(t *testing.T) {
	const quiet = 30
	f := newFixture(t, 1)
	var commits atomic.Int64
	handled := make(chan struct{}, 1)
	member := f.start(func(ctx context.Context, r *shard.Record, s *tally) error {
		if number(r) == quiet+1 {
			r.Emit("news", nil)
		}
		defer func() { handled <- struct{}{} }()
		return count(ctx, r, s)
	}, shard.WithCommitEvery(time.Minute), shard.OnCommit(func(c shard.Commit) { commits.Add(int64(min(c.Handled, 1))) }))
	handle := func(n int) {
		f.publish(1, n, n)
		redistest.Await(t, "the record is handled", handled)
	}

	for n := 1; n <= quiet+1; n++ {
		handle(n)
	}
	f.awaitHandled(quiet + 1)
	if got := commits.Load(); got > 3 { // the owner's first work, the output, and perhaps the turn of a minute
		t.Errorf("%d records, of which one has emitted, took %d commits", quiet+1, got)
	}
	handle(quiet + 2)
	f.must(member.stop())
	f.wantClean(1, quiet+2)
}
