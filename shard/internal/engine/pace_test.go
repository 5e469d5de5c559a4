package engine

import (
	"context"
	"testing"
	"time"
)

func TestAPacedBatchCommitsWhileItWaitsOnlyIfOthersFinish(t *testing.T) {
	bubble(t, "one shard", func(t *testing.T) {
		r, release := newRig(t, nil), make(chan struct{})
		defer close(release)
		r.cfg.Batched, r.cfg.Handler = true, func(_ context.Context, b *Batch[history]) error {
			b.calls[0].Pace(func() bool { return false })
			<-release
			return nil
		}
		r.add("a", "b")
		r.takeOver(0)
		commits := func() uint64 {
			r.pass(time.Minute) // which is past the time-out
			r.engine.mu.Lock()
			defer r.engine.mu.Unlock()
			return r.engine.pending.commits
		}
		first, idle := commits(), commits()
		r.cfg.finished.Add(1)
		if busy := commits(); idle != first || busy != first+1 {
			t.Errorf("the commits were %d, %d while the handler finished nothing, and %d after it had", first, idle, busy)
		}
	})
}
