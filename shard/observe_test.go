package shard_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
)

func total(timings []shard.Timing) (n int) {
	for _, t := range timings {
		n += t.Count
	}
	return n
}

func TestObserverIsToldOfAllThatIsCommitted(t *testing.T) {
	bothModes(t, testObserver)
}

func testObserver(t *testing.T, mode shard.Option) {
	const keys, rounds = 10, 200
	f := newFixture(t, 2)
	f.addEntries(keys, 1, rounds)
	f.publish(1, 0, 0, shard.ToGroup(groupName))
	var mu sync.Mutex
	var sum shard.Commit
	f.drain(func(_ context.Context, r *shard.Record, _ *tally) error {
		switch {
		case number(r) == 7 && r.Attempt() == 1:
			return errors.New("once")
		case number(r) == 9:
			return shard.Permanent(errors.New("never"))
		}
		return nil
	}, mode, shard.WithBackoff(time.Millisecond, time.Millisecond), shard.OnCommit(func(c shard.Commit) {
		mu.Lock()
		defer mu.Unlock()
		sum.Handled, sum.Failed, sum.Retried, sum.Dead = sum.Handled+c.Handled, sum.Failed+c.Failed, sum.Retried+c.Retried, sum.Dead+c.Dead
		sum.Calls, sum.AddressedCalls = append(sum.Calls, c.Calls...), append(sum.AddressedCalls, c.AddressedCalls...)
		sum.Latencies = append(sum.Latencies, c.Latencies...)
	}))
	if sum.Handled != keys*(rounds-1)+1 || sum.Failed != 2*keys || sum.Retried != keys || sum.Dead != keys {
		t.Errorf("%d handled, %d failed, %d retried and %d dead", sum.Handled, sum.Failed, sum.Retried, sum.Dead)
	}
	// An engine's last calls may be left over from its last sample.
	if n := total(sum.Calls); n > keys*(rounds+1) || n == 0 || total(sum.AddressedCalls) != 1 || total(sum.Latencies) != keys*rounds+1 {
		t.Errorf("the timings stand for %d calls, %d addressed ones and %d records", n, total(sum.AddressedCalls), total(sum.Latencies))
	}
}
