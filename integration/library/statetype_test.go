//go:build unix

package library_test

import (
	"context"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/market"
)

type (
	embedsTime struct {
		time.Time
		Total int
	}
	embedsState struct {
		market.State
		Total int
	}
	signedVersion struct{ Total int }
)

func (signedVersion) StateVersion() int { return 2 }

// consumeInto drains the rig's group with a state of type S.
func consumeInto[S any](r *rig) error {
	handle := func(context.Context, *shard.Record, *S) error { return nil }
	return r.start(func(ctx context.Context) error {
		return shard.Consume(ctx, r.topic, tally.Group, handle, append([]shard.Option{shard.Drain()}, r.mode.consuming...)...)
	}).wait()
}

func TestStateTypeThatWouldLoseDataIsRefused(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		r := newRig(t, redistest.Client(t, redistest.Addr(t)), m, 1)
		r.wantError(consumeInto[embedsTime](r), "embedsTime.Total")
		r.wantError(consumeInto[embedsState](r), "embedsState.Total")
		r.wantError(consumeInto[signedVersion](r), "StateVersion() uint")
		r.must(consumeInto[struct{ market.State }](r))
	})
}
