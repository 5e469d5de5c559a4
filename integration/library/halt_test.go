//go:build unix

package library_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// haltFirstShard starts the only member of two shards, and returns once shard 0 is halted.
func haltFirstShard(t *testing.T, addr string) *rig {
	t.Helper()
	r := newRig(t, redistest.Client(t, addr), ordered, 2)
	r.must(r.admin.Retain(t.Context(), control.Retention{Age: time.Second, Bytes: 1 << 20}))
	r.must(r.rdb.HSet(t.Context(), r.groupKey("state"), r.keyIn(0), "no state").Err())
	r.publish(0, 100)
	r.join(r.topic, tally.Handle)
	r.Await("only shard 0 is halted", func(s admin.Status) bool { return s.Shards[0].Halted != "" && s.Shards[1].Lag == 0 })
	return r
}

func TestHaltedFirstShardDoesNotStopTrimming(t *testing.T) {
	t.Parallel()
	r := haltFirstShard(t, redistest.RealAddr(t))
	log := r.logKey(r.heads()[0], 1)
	redistest.Eventually(t, "shard 1 is trimmed", func() bool {
		frames, err := r.rdb.XLen(t.Context(), log).Result()
		return err == nil && frames == 0
	})
}

// An ousting state cannot be read, and calls oust before it says so.
type ousting tally.State

var oust atomic.Pointer[func()]

func (*ousting) UnmarshalJSON([]byte) error {
	(*oust.Load())()
	return errors.New("only the former owner cannot read it")
}

func TestFormerOwnerCannotHaltAShard(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), ordered, 1)
	r.publish(0, 50)
	r.drain()
	r.publish(50, 100)
	oust.Store(new(func() { r.usurp(time.Now().Add(time.Hour)) }))

	onLoss, lost := onLeaseLost()
	r.start(func(ctx context.Context) error {
		return shard.Consume(ctx, r.topic, tally.Group, ignore[ousting], onLoss)
	})
	redistest.Await(t, "the member has lost the shard", lost)
	if got := r.Status().Halted; got != "" {
		t.Errorf("the successor's shard is halted: %s", got)
	}
}
