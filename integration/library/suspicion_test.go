//go:build unix

package library_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

// nextVersion is a state that cannot read what tally has stored.
type nextVersion tally.State

func (*nextVersion) StateVersion() uint { return 1 }

func TestSessionsThatEndWithoutADeathDoNotSlowTheShard(t *testing.T) {
	t.Parallel()
	const tenures, handled, backlog = 3, 50, 2000
	for name, serveInVain := range map[string]func(*rig){"clean stops": stopInACall, "halts": halt, "takeovers": loseLeaseInACall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 1)
			r.publish(0, handled)
			r.drain()
			r.publish(handled, handled+backlog)
			for range tenures {
				serveInVain(r)
			}

			var log commitLog
			r.must(r.join(r.topic, tally.Handle, log.option(), shard.Drain()).wait())
			if commits, records := log.totals(); commits > records/10 {
				t.Errorf("%d records took %d commits, want at least ten in each", records, commits)
			}
			r.wantClean(handled + backlog)
		})
	}
}

// joinAndHang returns once the member is in a call that lasts until it is cancelled.
func (r *rig) joinAndHang(opts ...shard.Option) *task {
	r.Helper()
	called := make(chan struct{})
	tell := sync.OnceFunc(func() { close(called) })
	member := r.join(r.topic, func(ctx context.Context, _ *shard.Record, _ *tally.State) error {
		tell()
		<-ctx.Done()
		return ctx.Err()
	}, append(opts, shard.WithGrace(time.Second))...)
	redistest.Await(r, "the handler is called", called)
	return member
}

func stopInACall(r *rig) { r.must(r.joinAndHang().stop()) }

func halt(r *rig) {
	if drainAs[nextVersion](r, tally.Group) == nil {
		r.Fatal("a state of another version did not halt its shard")
	}
}

func loseLeaseInACall(r *rig) {
	onLoss, lost := onLeaseLost()
	member := r.joinAndHang(onLoss, shard.WithLease(time.Second))
	r.usurp(time.UnixMilli(0))
	redistest.Await(r, "the member has lost the shard", lost)
	r.must(member.stop())
}

// onLeaseLost returns an option that closes the channel when its member first loses a shard.
func onLeaseLost() (shard.Option, <-chan struct{}) {
	lost := make(chan struct{})
	tell := sync.OnceFunc(func() { close(lost) })
	return shard.OnLease(func(_ int, held bool) {
		if !held {
			tell()
		}
	}), lost
}
